"""Telegram's own call, for a server that it can reach. The secret stands in for a key."""

import json

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

PATH = "api/v1/reflections/telegram"


@csrf_exempt
@require_POST
def webhook(request: HttpRequest) -> JsonResponse:
    secret = settings.TELEGRAM_BOT_TOKEN and settings.TELEGRAM_WEBHOOK_SECRET
    given = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
    if not (secret and constant_time_compare(given, secret)):
        return JsonResponse({"detail": "Invalid secret token"}, status=401)
    from telegram import Update

    from reflection.telegram.bot import connected
    from reflection.telegram.updates import handle

    try:
        update = Update.de_json(json.loads(request.body))
    except ValueError, TypeError, KeyError, AttributeError:
        return JsonResponse({"detail": "The body is not a Telegram update."}, status=400)
    with connected() as telegram:
        handle(telegram, update)
    return JsonResponse({"ok": True})
