"""Fits imported rows in with what the installation already holds.

Each function takes rows whose references are renewed, and returns those to insert.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.apps import apps
from django.contrib.auth.models import User
from django.db.models import F, Max

from memory.dynamics.contradictions.finding import gist_digest
from memory.dynamics.contradictions.rules import read_claim
from memory.errors import Conflict
from memory.evidence.chain import START, entry_hash
from memory.evidence.models import ChainEntry
from memory.models import ApiKey, EmbeddingVersion, Memory, Space, Tenant, Tombstone
from memory.models.record import new_epoch
from memory.transfer.rows import Row, RowWriter
from memory.transfer.tables import JOB_REFERENCES, carried_tables, columns, label

POSITION = "chain position"
# An unused tenant keeps its rows in these. In other tables the imported rows replace them.
KEPT = {"memory.apikey", "memory.event", "memory.membership", "memory.tombstone"}
OTHER_NAME = "Give --tenant with a new name, or import into a new database."


@dataclass
class Target:
    writer: RowWriter
    tenant_name: str | None
    last_memory_id: int = field(
        default_factory=lambda: Memory.objects.aggregate(last=Max("pk"))["last"] or 0
    )
    has_vectors: bool = field(default_factory=lambda: EmbeddingVersion.objects.exists())
    tombstone_keys: dict[int, str] = field(default_factory=dict)
    held_logins: set[int] = field(default_factory=set)

    def note(self, text: str, count: int = 1) -> None:
        if count:
            self.writer.report.notes[text] += count


def tenants(target: Target, rows: list[Row]) -> list[Row]:
    for row in rows:
        tenant, _ = Tenant.objects.select_for_update(no_key=True).get_or_create(
            name=target.tenant_name or row["name"],
            defaults={name: row[name] for name in ("tombstone_key", "created_at")},
        )
        if not target.writer.is_one_user:
            _make_room(tenant)
        target.tombstone_keys[tenant.pk] = row["tombstone_key"]
        target.writer.numbers.add(label(Tenant), row["id"], tenant.pk)
        target.writer.report.counts[label(Tenant)] += 1
    return []


def _make_room(tenant: Tenant) -> None:
    histories = (Space, ChainEntry, apps.get_model("federation.entry"))
    if any(table._base_manager.filter(tenant=tenant).exists() for table in histories):
        raise Conflict(f"The tenant {tenant.name!r} is already in use here. {OTHER_NAME}")
    for name, table in carried_tables().items():
        if name not in KEPT and any(column.name == "tenant" for column in columns(table)):
            table._base_manager.filter(tenant=tenant).delete()


def spaces(target: Target, rows: list[Row]) -> list[Row]:
    for row in rows:
        row["epoch"] = new_epoch()
        held = Space.objects.filter(tenant_id=row["tenant_id"], user_id=row["user_id"])
        if target.writer.is_one_user and held.exists():
            raise Conflict(f"The user {row['user_id']!r} is already here. Erase them first.")
    return rows


def memories(target: Target, rows: list[Row]) -> list[Row]:
    """A public id names one memory in the whole installation."""
    copies = Memory.objects.filter(uid__in=[row["uid"] for row in rows]).values_list("pk", "uid")
    for pk, uid in copies:
        if pk <= target.last_memory_id:
            raise Conflict(f"The memory {uid} is already here, for another user or tenant.")
    return rows


def versions(target: Target, rows: list[Row]) -> list[Row]:
    for row in rows:
        old_id = row.pop("id")
        if target.has_vectors:
            row["status"] = EmbeddingVersion.Status.RETIRED
        version, _ = EmbeddingVersion.objects.get_or_create(
            model=row["model"], dimensions=row["dimensions"], defaults=row
        )
        target.writer.numbers.add(label(EmbeddingVersion), old_id, version.pk)
        target.writer.report.counts[label(EmbeddingVersion)] += 1
    return []


def logins(target: Target, rows: list[Row]) -> list[Row]:
    new = []
    for row in rows:
        if held := User.objects.filter(username=row["username"]).first():
            target.writer.numbers.add(label(User), row["id"], held.pk)
            target.held_logins.add(held.pk)
            target.note("Logins whose name is taken here, and which were left out")
        else:
            new.append(row)
    return new


def memberships(target: Target, rows: list[Row]) -> list[Row]:
    # A namesake here may be another person.
    return [row for row in rows if row["user_id"] not in target.held_logins]


def keys(target: Target, rows: list[Row]) -> list[Row]:
    known = ApiKey.objects.filter(digest__in=[row["digest"] for row in rows])
    held = set(known.values_list("digest", flat=True))
    target.note(
        "API keys that this server already has, and which keep their rights here", len(held)
    )
    return [row for row in rows if row["digest"] not in held]


def events(target: Target, rows: list[Row]) -> list[Row]:
    """They follow the tenant's own, in their order, so that no listener here misses any."""
    for tenant_id in {row["tenant_id"] for row in rows}:
        own = [row for row in rows if row["tenant_id"] == tenant_id]
        tenant = Tenant.objects.filter(pk=tenant_id)
        for position, row in enumerate(own, tenant.get().last_event_position + 1):
            row["position"] = position
        tenant.update(last_event_position=F("last_event_position") + len(own))
    return rows


def tombstones(target: Target, rows: list[Row]) -> list[Row]:
    """They match only under the key that made them, and a tenant has one key."""
    new = []
    for tenant_id in {row["tenant_id"] for row in rows}:
        own = [row for row in rows if row["tenant_id"] == tenant_id]
        tenant, key = Tenant.objects.filter(pk=tenant_id), target.tombstone_keys[tenant_id]
        stones = Tombstone.objects.filter(tenant_id=tenant_id)
        if not stones.exists():
            tenant.update(tombstone_key=key)
        if tenant.get().tombstone_key != key:
            target.note(
                "Tombstones left out, as this tenant has its own under another key", len(own)
            )
            continue
        known = stones.filter(digest__in=[row["digest"] for row in own])
        held = set(known.values_list("digest", flat=True))
        new += [row for row in own if row["digest"] not in held]
    return new


def chain_entries(target: Target, rows: list[Row]) -> list[Row]:
    """A tenant's chain arrives as it was. One user's entries join the end of the chain here."""
    if target.writer.is_one_user and rows:
        chain = ChainEntry.objects.filter(tenant_id=rows[0]["tenant_id"]).order_by("position")
        last, head = chain.values_list("position", "hash").last() or (0, START)
        for position, row in enumerate(rows, last + 1):
            target.writer.numbers.add(POSITION, row["position"], position)
            row["position"] = position
            row["hash"] = head = entry_hash(head, ChainEntry(**row))
    return rows


def evidence(target: Target, rows: list[Row]) -> list[Row]:
    if target.writer.is_one_user:
        for row in rows:
            row["position"] = target.writer.numbers.find(POSITION, row["position"])
    return rows


def jobs(target: Target, rows: list[Row]) -> list[Row]:
    for row in rows:
        for name in row["input"].keys() & JOB_REFERENCES.keys():
            given = row["input"][name]
            olds = given if isinstance(given, list) else [given]
            # No row has the id 0, so what was erased meanwhile is still not found.
            news = [target.writer.numbers.find(JOB_REFERENCES[name], old) or 0 for old in olds]
            row["input"][name] = news if isinstance(given, list) else news[0]
    return rows


def queued_calls(target: Target, rows: list[Row]) -> list[Row]:
    for row in rows:
        caller = row["caller"]
        caller["tenant_id"] = Space.objects.get(pk=row["space_id"]).tenant_id
    return rows


def graph_progress(target: Target, rows: list[Row]) -> list[Row]:
    for row in rows:
        row["last_id"] = target.writer.numbers.up_to(label(Memory), row["last_id"])
    return rows


def gists(target: Target, rows: list[Row]) -> list[Row]:
    """Each digest covers the id of its space, which has changed."""
    return [
        {"memory_id": memory.pk, "digest": gist_digest(memory, claim)}
        for memory in Memory.objects.filter(pk__in=[row["memory_id"] for row in rows])
        if (claim := read_claim(memory.content))
    ]


def swarms(target: Target, rows: list[Row]) -> list[Row]:
    for row in rows:
        row["published"].pop("activity", None)  # A position in the event log, which has moved.
    return rows


FITTERS: dict[str, Callable[[Target, list[Row]], list[Row]]] = {
    "auth.user": logins,
    "dynamics.gist": gists,
    "dynamics.graphprogress": graph_progress,
    "evidence.chainentry": chain_entries,
    "evidence.evidence": evidence,
    "evidence.queuedcall": queued_calls,
    "federation.swarm": swarms,
    "memory.apikey": keys,
    "memory.embeddingversion": versions,
    "memory.event": events,
    "memory.job": jobs,
    "memory.membership": memberships,
    "memory.memory": memories,
    "memory.space": spaces,
    "memory.tenant": tenants,
    "memory.tombstone": tombstones,
}
