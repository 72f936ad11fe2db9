"""The jobs that send notices. However they fare, no deadline moves."""

import time
from functools import partial

from django.conf import settings

from memory.batches import in_batches
from memory.jobs.runner import Outage, extend_lease, handles
from memory.models import Job
from reflection.models import Flag, Proposal
from reflection.queue import reviewable
from reflection.telegram.notices import PER_MESSAGE, notice, telegram_caller

# Telegram takes about a message a second in a private chat, and 20 a minute in a group.
PRIVATE_PAUSE, GROUP_PAUSE = 1, 3


@handles("telegram_alert", in_turn=True)
def send_alerts(job: Job) -> None:
    _send(job, [[each] for each in _unannounced() if Flag.HIGH_RISK in each.risk_flags])


@handles("telegram_digest", in_turn=True)
def send_digest(job: Job) -> None:
    """It also carries any alert that could not be sent."""
    waiting = _unannounced()
    _send(job, list(in_batches(waiting, PER_MESSAGE)))


def _unannounced() -> list[Proposal]:
    proposals = reviewable(telegram_caller("bot"))
    return list(proposals.filter(status="pending", telegram_message_id=None).order_by("pk"))


def _send(job: Job, messages: list[list[Proposal]]) -> None:
    if not (messages and settings.TELEGRAM_BOT_TOKEN):
        return
    from telegram.error import BadRequest, NetworkError

    from reflection.telegram.bot import connected, keyboard

    pause = GROUP_PAUSE if settings.TELEGRAM_CHAT_ID.startswith("-") else PRIVATE_PAUSE
    with connected(partial(_wait, job)) as telegram:
        for at, planned in enumerate(messages):
            _wait(job, pause if at else 0)
            # Read again, since some may have been decided or erased during the pauses.
            rows = Proposal.objects.filter(pk__in=[each.pk for each in planned], status="pending")
            if not (proposals := list(rows.filter(telegram_message_id=None).order_by("pk"))):
                continue
            text, buttons = notice(proposals)
            try:
                message_id = telegram.send(text, reply_markup=keyboard(buttons))
            except BadRequest:
                raise  # The library counts it as a NetworkError, but it will not pass by itself.
            except NetworkError as error:
                raise Outage(f"Telegram cannot be reached: {error}") from error
            sent = Proposal.objects.filter(pk__in=[each.pk for each in proposals])
            sent.update(telegram_message_id=message_id)


def _wait(job: Job, seconds: float) -> None:
    while seconds > 0:
        extend_lease(job)
        time.sleep(min(seconds, 30))
        seconds -= 30
