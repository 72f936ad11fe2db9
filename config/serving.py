"""Runs Daphne and, with no Redis, the Celery worker and beat as threads beside it."""

import logging
import os
import socket
import sys
import threading

import click
from celery.beat import EmbeddedService
from django.apps import apps
from django.conf import settings
from django.db import connections
from django.urls import get_resolver
from twisted.internet import asyncioreactor

from config.celery import app
from config.heap import limit_arenas, settle_heap
from config.home import write_private
from config.startup import ensure_credentials, prepare_embeddings
from memory.llm.profiles import describe_profiles
from memplane.home import URL_FILE
from memplane.version import __version__

JOB_THREADS = 4


def serve(host: str, port: int) -> None:
    limit_arenas()
    # Tried first, so that a busy port is known before the credentials are made and shown, once.
    port = _free_port(host, port)
    facts = {"Data": _data_place(), "Embeddings": prepare_embeddings()}
    facts |= describe_profiles()
    made = ensure_credentials()
    connections.close_all()
    if not settings.REDIS_URL:
        _start_job_threads()

    _choose_loop()
    from daphne.endpoints import build_endpoint_description_strings
    from daphne.http_protocol import HTTPFactory

    from config.asgi import application
    from config.draining import DrainingServer
    from config.early_refusal import bound_requests

    bound_requests()
    HTTPFactory.log = lambda *_: None  # It formats a line for a log that Daphne throws away.
    shown_host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{shown_host}]:{port}" if ":" in host else f"http://{shown_host}:{port}"
    write_private(settings.MEMPLANE_HOME / URL_FILE, url)
    get_resolver().url_patterns  # noqa: B018  Imports the views before the first request.
    settle_heap()
    (endpoint,) = build_endpoint_description_strings(host=host, port=port)
    server = DrainingServer(
        application,
        endpoints=[f"{endpoint}:backlog=1024"],
        ready_callable=lambda: _greet(url, facts, made),
        request_buffer_size=1024 * 1024,
        server_name="memplane",
        verbosity=0,
    )
    server.run()
    # A job that arrives as Python exits finds no thread. It is a row, and runs on the next start.
    logging.getLogger("celery.worker").disabled = True
    if server.abort_start:
        raise click.ClickException(f"Cannot listen on {host}:{port}.")


def _choose_loop() -> None:
    """Daphne takes asyncio's own, slower loop unless it finds another when it is imported."""
    if sys.platform != "win32":
        import uvloop

        asyncioreactor.install(uvloop.new_event_loop())


def _free_port(host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        problem = f"Cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}."
        raise click.ClickException(f"{problem} Set PORT or MEMPLANE_HOST to another.") from error


def _start_job_threads() -> None:
    worker = app.WorkController(pool_cls="threads", concurrency=JOB_THREADS, without_heartbeat=True)
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    EmbeddedService(app, thread=True, scheduler_cls=settings.CELERY_BEAT_SCHEDULER).start()
    # What a cluster runs as processes of their own.
    for app_config in apps.get_app_configs():
        if start := getattr(app_config, "start_embedded", None):
            start()


def _data_place() -> str:
    database = settings.DATABASES["default"]
    return f"PostgreSQL, {database['NAME']}" if settings.DATABASE_URL else str(database["NAME"])


def _greet(url: str, facts: dict[str, str], made: dict[str, str]) -> None:
    click.echo(f"Memplane {__version__} is at {url}")
    for name, value in (facts | made).items():
        click.echo(f"  {name + ':':13}{value}")
    if made:
        click.echo("  These credentials are shown only once.")
