import secrets
import uuid
from datetime import datetime, timedelta
from datetime import timezone as fixed_offset

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.text import Truncator

from memory.models.access import Tenant, Trust


def new_epoch() -> int:
    # Random, so that a restored database is never mistaken for the one that an index was read from.
    return secrets.randbits(63)


def anyone() -> list[str]:
    return ["*"]


class Kind(models.TextChoices):
    MESSAGE = "message"
    BELIEF = "belief"
    ITEM = "item"
    LEARNING = "learning"
    EVIDENCE = "evidence"
    SUMMARY = "summary"  # of a category or a source; only the workspace searches these


class Status(models.TextChoices):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    INVALIDATED = "invalidated"


class Layer(models.TextChoices):
    HOT = "hot"
    WARM = "warm"
    COLD = "cold"
    OBLIVION = "oblivion"


class Scope(models.TextChoices):
    USER = "user"
    PROJECT = "project"
    AGENT = "agent"
    SESSION = "session"


class Space(models.Model):
    """One user's memories. With a blank `user_id`, the tenant's shared ones."""

    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="spaces")
    user_id = models.CharField("user", max_length=255, blank=True)
    # Every write raises the revision, and hot indexes catch up. A new epoch makes them reload.
    revision = models.BigIntegerField(default=0)
    epoch = models.BigIntegerField(default=new_epoch)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField("last write", default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "user_id"], name="one_space_a_user"),
        ]

    def __str__(self) -> str:
        return self.user_id or "(shared)"


class Conversation(models.Model):
    """The messages of one session. Those sent without a session id share a blank one."""

    space = models.ForeignKey(Space, on_delete=models.CASCADE, related_name="conversations")
    session_id = models.CharField("session", max_length=255, blank=True)
    message_count = models.IntegerField("messages", default=0)
    next_position = models.IntegerField(default=0)
    first_message_at = models.DateTimeField("first message")
    last_message_at = models.DateTimeField("last message")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["space", "session_id"], name="one_conversation"),
        ]

    def __str__(self) -> str:
        return self.session_id or "(no session)"


class MemoryQuerySet(models.QuerySet["Memory"]):
    def latest_versions(self) -> MemoryQuerySet:
        return self.filter(retired_at=None)

    def with_public_ids(self, *ids: str) -> MemoryQuerySet:
        return self.latest_versions().filter(uid__in=[*filter(None, map(parse_public_id, ids))])


class Memory(models.Model):
    """One version of something recallable.

    An edit changes the row in place and leaves a retired copy with the same `uid`, so links to the
    row stay good and what was known at any time can still be read.
    """

    uid = models.UUIDField("id", default=uuid.uuid4, db_index=True)
    space = models.ForeignKey(
        Space, on_delete=models.CASCADE, related_name="memories", db_index=False
    )
    kind = models.CharField(max_length=10, choices=Kind)
    content = models.TextField()
    trust = models.CharField(max_length=10, choices=Trust)
    tags = models.JSONField(default=list)
    metadata = models.JSONField(default=dict)

    # The scope and the roles decide who sees it. Ids that the scope does not name are provenance.
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.USER)
    allowed_roles = models.JSONField(default=anyone)
    project_id = models.CharField("project", max_length=255, blank=True)
    agent_id = models.CharField("agent", max_length=255, blank=True)
    session_id = models.CharField("session", max_length=255, blank=True)

    # When it was true (for a message, when it was said), and when the server held this version.
    valid_from = models.DateTimeField()
    valid_to = models.DateTimeField(null=True)
    utc_offset = models.IntegerField(default=0, help_text="Seconds, where it was said.")
    recorded_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    # Statements only: beliefs, items and learning.
    status = models.CharField(max_length=12, choices=Status, default=Status.ACTIVE)
    confidence = models.FloatField(default=1.0)
    topic_key = models.CharField("topic", max_length=255, blank=True)
    source = models.CharField(max_length=20, blank=True, help_text="What wrote it.")
    memory_type = models.CharField("type", max_length=20, blank=True)
    review_status = models.CharField(max_length=20, blank=True)

    # Messages only.
    conversation = models.ForeignKey(
        Conversation, on_delete=models.CASCADE, null=True, related_name="messages", db_index=False
    )
    position = models.IntegerField(default=0)
    role = models.CharField(max_length=10, blank=True)
    name = models.CharField("speaker", max_length=255, blank=True)
    # Null, not blank, so that messages without one do not collide in the unique index.
    external_id = models.CharField("caller's id", max_length=255, null=True)  # noqa: DJ001
    part = models.IntegerField(default=0, help_text="Tool calls and results are stored apart.")
    fingerprint = models.CharField(max_length=32, blank=True)

    revision = models.BigIntegerField(help_text="The space's revision at the last change.")
    access_count = models.IntegerField("times recalled", default=0)
    last_accessed_at = models.DateTimeField("last recalled", null=True)
    importance = models.FloatField(default=0.5)
    layer = models.CharField(max_length=10, choices=Layer, default=Layer.WARM)
    decay_score = models.FloatField(default=1.0)
    decay_acceleration = models.FloatField(default=1.0)

    objects = MemoryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "memories"
        indexes = [
            models.Index(fields=["space", "revision"], name="memory_changes"),
            models.Index(fields=["space", "kind", "id"], name="memory_by_kind"),
            models.Index(fields=["conversation", "position"], name="memory_in_order"),
            models.Index(
                fields=["space", "fingerprint"],
                condition=~Q(kind="message"),
                name="memory_by_fingerprint",
            ),
            models.Index(
                fields=["space", "topic_key"], condition=~Q(topic_key=""), name="memory_by_topic"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation", "external_id", "part"],
                condition=Q(retired_at=None),
                name="one_message_an_id",
            ),
        ]

    def __str__(self) -> str:
        return Truncator(self.content[:200]).chars(80)

    @property
    def public_id(self) -> str:
        return public_id(self.kind, self.uid)

    @property
    def occurred_at(self) -> datetime:
        return local_time(self.valid_from, self.utc_offset)


def public_id(kind: str, uid: uuid.UUID) -> str:
    return f"bel_{uid.hex}" if kind == Kind.BELIEF else str(uid)


def parse_public_id(text: str) -> uuid.UUID | None:
    try:
        return uuid.UUID(text.removeprefix("bel_"))
    except ValueError:
        return None


def local_time(moment: datetime, utc_offset: int) -> datetime:
    return moment.astimezone(fixed_offset(timedelta(seconds=utc_offset)))
