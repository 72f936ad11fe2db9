"""Checks of the settings, the broker, the models and the jobs."""

import os
from collections.abc import Iterator
from datetime import timedelta

import redis
from django.conf import settings
from django.core import checks
from django.db.models import Count, Max, Q
from django.utils import timezone

from config.celery import app
from config.doctor.finding import Finding
from memory.embeddings.embedders import configured_contract, embedder_for
from memory.embeddings.failures import EmbeddingFailed
from memory.llm.failures import LlmFailed
from memory.llm.profiles import describe_profiles, profile_for
from memory.llm.providers import complete
from memory.models import Job
from memory.redaction import redact

OVERDUE = timedelta(minutes=5)
SHORTEST_KEY = 16


def check_settings() -> Iterator[Finding]:
    found = [
        Finding("FAIL", "settings", problem.msg, problem.hint or "Run `memplane manage check`.")
        for problem in checks.run_checks()
        if problem.is_serious()
    ]
    if 0 < len(settings.MEMPLANE_API_KEY) < SHORTEST_KEY:
        fix = "Set one from `openssl rand -hex 24`."
        found.append(Finding("warn", "settings", "MEMPLANE_API_KEY is easy to guess.", fix))
    host = os.environ.get("MEMPLANE_HOST", "").strip()
    if host not in ("", "127.0.0.1", "::1", "localhost") and not settings.SESSION_COOKIE_SECURE:
        fix = "If other machines reach it, add a TLS proxy and set MEMPLANE_PUBLIC_URL."
        found.append(Finding("warn", "settings", f"It listens on {host} without TLS.", fix))
    if settings.REDIS_URL and not settings.DATABASE_URL:
        fix = "Set DATABASE_URL too, or unset REDIS_URL."
        found.append(
            Finding("warn", "settings", "REDIS_URL is set, but the data is in SQLite.", fix)
        )
    yield from found or [Finding("ok", "settings", "Valid.")]


def check_broker() -> Iterator[Finding]:
    if not settings.REDIS_URL:
        yield Finding("ok", "broker", "None is needed: `memplane serve` runs the jobs.")
        return
    try:
        redis.from_url(settings.REDIS_URL, socket_timeout=3, socket_connect_timeout=3).ping()
    except (redis.RedisError, ValueError) as error:
        yield Finding("FAIL", "broker", str(error), "Start Redis, or correct REDIS_URL.")
        return
    if workers := app.control.ping(timeout=3):
        yield Finding("ok", "broker", f"Redis answers. Workers: {len(workers)}.")
    else:
        yield Finding("FAIL", "broker", "No worker answers.", "Start `memplane worker`.")


def check_embedder() -> Iterator[Finding]:
    contract = configured_contract()
    embedder = embedder_for(contract)
    assert embedder is not None
    try:
        embedder.embed(["Memplane"])
    except EmbeddingFailed as error:
        fix = "Start the endpoint, or correct the EMBEDDING_ settings. Recall goes by keyword."
        yield Finding("FAIL", "embeddings", str(error), fix)
    else:
        place = redact(contract.endpoint) or "in process"
        yield Finding("ok", "embeddings", f"{contract.model}, {contract.dimensions} wide, {place}.")


def check_llms() -> Iterator[Finding]:
    steps = [name.removeprefix("LLM").strip() or "default" for name in describe_profiles()]
    profiles = dict.fromkeys(filter(None, map(profile_for, steps)))
    if not profiles:
        yield Finding("ok", "LLM", "None is set, so no beliefs are extracted.")
    for profile in profiles:
        try:
            complete(profile, "Answer in one word.", "Say yes.", ())
        except LlmFailed as error:
            fix = "Start it, or correct its model name, base URL and key."
            yield Finding("FAIL", "LLM", str(error), fix)
        else:
            yield Finding("ok", "LLM", f"{profile.place} answers.")


def check_jobs() -> Iterator[Finding]:
    found = []
    unfinished = Job.objects.exclude(status=Job.Status.DONE)
    if stuck := unfinished.filter(due_at__lt=timezone.now() - OVERDUE).count():
        start = (
            "`memplane worker` and `memplane beat`" if settings.REDIS_URL else "`memplane serve`"
        )
        fix = f"Start {start}. If that is done, the jobs arrive faster than they are run."
        found.append(Finding("FAIL", "jobs", f"{stuck:,} are over five minutes late.", fix))
    troubled = unfinished.filter(Q(status=Job.Status.FAILED) | ~Q(error=""))
    for group in troubled.values("kind", "status").annotate(count=Count("pk"), last=Max("pk")):
        is_failed = group["status"] == Job.Status.FAILED
        detail = f"{group['count']:,} of kind {group['kind']} "
        detail += "have failed." if is_failed else "are being tried again."
        fix = f"Read the cause at /admin/memory/job/{group['last']}/ and remove it."
        found.append(Finding("warn", "jobs", detail, fix + " Then retry them there." * is_failed))
    yield from found or [Finding("ok", "jobs", f"None is stuck. Waiting: {unfinished.count():,}.")]
