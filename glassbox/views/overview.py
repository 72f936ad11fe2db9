"""Health, activity, latency, and what waits for a person."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glassbox.views.briefs import Json
from glassbox.views.timeline import group_of, log_of
from memory.access.caller import Caller, needs
from memory.dynamics.health import stats
from memory.dynamics.reaching import WidePlace
from memory.inputs import Input
from memory.models import Job, Right, Space
from reflection.models import Proposal
from reflection.queue import reviewable

EVENTS_COUNTED = 10_000
RECALLS_TIMED = 200
BARS = 60
SECONDS_PER_BAR = {"5 min": 5, "1 hour": 60, "24 hours": 24 * 60, "30 days": 12 * 3600}
SERIES = {"recall": "recalls", "write": "writes"}


@needs(Right.READ)
def overview(caller: Caller, request: Input) -> Json:
    health = stats(caller, WidePlace(all_users=True))
    spaces = Space.objects.filter(tenant_id=caller.tenant_id)
    latest = list(log_of(caller).values_list("position", "type", "created_at")[:EVENTS_COUNTED])
    times = np.array([at.timestamp() for _, _, at in latest])
    series = np.array([SERIES.get(group_of(kind), "other") for _, kind, _ in latest], str)
    pending = reviewable(caller).filter(status=Proposal.Status.PENDING)
    people = spaces.exclude(user_id="")
    return {
        "stats": health.model_dump(exclude={"uptime_seconds"}),
        "users": people.count(),
        "latest_user": people.order_by("-updated_at").values_list("user_id", flat=True).first(),
        "activity": {name: _bars(times, series, step) for name, step in SECONDS_PER_BAR.items()},
        "counted_from": latest[-1][2] if len(latest) == EVENTS_COUNTED else None,
        "latency": _latency(caller, [position for position, kind, _ in latest if kind == "recall"]),
        "failed_jobs": Job.objects.filter(space__in=spaces, status=Job.Status.FAILED).count(),
        "reviews_due": pending.count() if Right.REVIEW in caller.rights else None,
    }


def _bars(times: NDArray[np.float64], series: NDArray[np.str_], seconds: int) -> Json:
    first = int(time.time() // seconds) - BARS + 1
    edges = seconds * np.arange(first, first + BARS + 1)
    counts = {
        name: np.histogram(times[series == name], edges)[0].tolist()
        for name in (*SERIES.values(), "other")
    }
    return {"start": first * seconds, "seconds": seconds, "counts": counts}


def _latency(caller: Caller, positions: list[int]) -> Json | None:
    recalls: Any = log_of(caller).filter(position__in=positions[:RECALLS_TIMED])
    if not (
        times := [payload["latency_ms"] for payload in recalls.values_list("payload", flat=True)]
    ):
        return None
    median, p95 = np.percentile(times, [50, 95])
    return {"median": median, "p95": p95, "latest": times[::-1]}
