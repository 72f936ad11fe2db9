import secrets

from django.conf import settings
from django.db import models
from django.utils import timezone


class Right(models.TextChoices):
    READ = "read"
    WRITE = "write"
    FORENSIC = "forensic"
    REVIEW = "review"
    ADMIN = "admin"


class Trust(models.TextChoices):
    """How far a text is believed, from least to most."""

    EXTERNAL = "external"
    AGENT = "agent"
    USER = "user"

    @classmethod
    def lowest(cls, *levels: str | None) -> Trust:
        return next(level for level in cls if level in levels)


def new_secret() -> str:
    return secrets.token_hex(32)


class Tenant(models.Model):
    name = models.SlugField(unique=True)
    # In the database, so that tombstones still match after a restore on another machine.
    tombstone_key = models.CharField(max_length=64, default=new_secret, editable=False)
    last_event_position = models.BigIntegerField(default=0, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.name


class ApiKey(models.Model):
    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="keys")
    name = models.CharField(max_length=100, help_text="Who or what uses this key.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField("starts with", max_length=12, blank=True, editable=False)
    rights = models.JSONField(default=list)
    roles = models.JSONField(default=list, blank=True)
    user_id = models.CharField(
        "fixed user", max_length=255, blank=True, help_text="If set, the only user it can reach."
    )
    trust = models.CharField(
        max_length=10,
        choices=Trust,
        default=Trust.USER,
        help_text="The most that text written with this key is trusted.",
    )
    from_environment = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    """What a login may see and do in the admin. A superuser needs none and sees every tenant."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, on_delete=models.CASCADE)
    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="members")
    rights = models.JSONField(default=list)
    roles = models.JSONField(default=list, blank=True)

    def __str__(self) -> str:
        return f"{self.user} in {self.tenant}"
