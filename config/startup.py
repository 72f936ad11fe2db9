"""Before a server takes requests: migrations, the first credentials and the model."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from config.home import write_private
from memory.access.keys import DEFAULT_TENANT, issue_key, key_digest, revoke_key
from memory.embeddings.embedders import configured_contract, embedder_for
from memory.embeddings.failures import EmbedderDown, WrongVectors
from memory.embeddings.versions import adopt_configured_model
from memory.models import ApiKey, Right, Tenant
from memory.redaction import redact
from memplane.home import KEY_FILE

ADVISORY_LOCK = 0x6D656D706C616E65


@contextmanager
def alone() -> Iterator[None]:
    """Processes that start together take turns."""
    if connection.vendor == "sqlite":
        with FileLock(settings.MEMPLANE_HOME / "startup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])


def migrate_database() -> None:
    with alone():
        executor = MigrationExecutor(connection)
        known = executor.loader.disk_migrations or {}
        apps = {app for app, _ in known}
        if any(
            name[0] in apps and name not in known for name in executor.loader.applied_migrations
        ):
            raise ImproperlyConfigured("A newer Memplane wrote this database. Upgrade this one.")
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)


def ensure_credentials() -> dict[str, str]:
    """Returns what was made up just now, to be shown once."""
    made = {}
    with alone():
        tenant, _ = Tenant.objects.get_or_create(name=DEFAULT_TENANT)
        first_key = ApiKey(tenant=tenant, name="first key", rights=Right.values, roles=["*"])
        if settings.MEMPLANE_API_KEY:
            _adopt_environment_key(first_key, settings.MEMPLANE_API_KEY)
        elif not tenant.keys.exists():
            made["API key"] = issue_key(first_key, actor="system")
            write_private(settings.MEMPLANE_HOME / KEY_FILE, made["API key"])
        if not User.objects.filter(is_superuser=True).exists():
            password = settings.MEMPLANE_ADMIN_PASSWORD or secrets.token_urlsafe(12)
            User.objects.create_superuser("admin", password=password)
            if not settings.MEMPLANE_ADMIN_PASSWORD:
                made["Admin login"] = f"admin / {password}"
    return made


def prepare_embeddings() -> str:
    """Returns where text goes to be embedded."""
    contract = configured_contract()
    endpoint = redact(contract.endpoint)
    place = f"{contract.model} at {endpoint}" if endpoint else "in this process"
    embedder = embedder_for(contract)
    assert embedder is not None
    try:
        embedder.embed(["Memplane"])
    except WrongVectors as error:
        raise ImproperlyConfigured(str(error)) from error
    except EmbedderDown:
        place += " (not answering; recall goes by keyword until it does)"
    with alone():
        adopt_configured_model()
    return place


def _adopt_environment_key(key: ApiKey, secret: str) -> None:
    if not (secret.isascii() and secret.isprintable()):
        raise ImproperlyConfigured("MEMPLANE_API_KEY must be printable ASCII, to fit in a header.")
    if known := ApiKey.objects.filter(digest=key_digest(secret)).first():
        if known.revoked_at:
            raise ImproperlyConfigured("MEMPLANE_API_KEY holds a revoked key. Set another.")
        return
    # Whoever changes the variable means the old value to stop working.
    for earlier in ApiKey.objects.filter(from_environment=True, revoked_at=None):
        revoke_key(earlier, actor="system")
    key.name, key.from_environment = "MEMPLANE_API_KEY", True
    issue_key(key, actor="system", secret=secret)
    write_private(settings.MEMPLANE_HOME / KEY_FILE, secret)
