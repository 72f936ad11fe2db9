"""What PostgreSQL searches for a space too large for a hot index. It can all be built again."""

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from pgvector.django import HalfVectorField

from memory.models.embeddings import EmbeddingVersion
from memory.models.record import Memory, Space


class TermsField(models.TextField):
    def db_type(self, connection: BaseDatabaseWrapper) -> str:
        return "tsvector"


class SearchIndex(models.Model):
    space = models.ForeignKey(Space, on_delete=models.CASCADE, related_name="+", db_index=False)
    version = models.ForeignKey(EmbeddingVersion, on_delete=models.CASCADE, db_index=False)
    revision = models.BigIntegerField(default=0, help_text="It holds every write up to this one.")
    common_terms = models.JSONField(default=dict, help_text="How many passages hold each.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["space", "version"], name="one_search_index"),
        ]

    def __str__(self) -> str:
        return f"search index of {self.space}"


class SearchRow(models.Model):
    """One passage. A job copies it here, so that no write waits for HNSW."""

    index = models.ForeignKey(SearchIndex, on_delete=models.CASCADE, related_name="rows")
    memory = models.ForeignKey(Memory, on_delete=models.CASCADE, related_name="+")
    revision = models.BigIntegerField(help_text="The memory's, when it was copied.")
    start = models.IntegerField(default=0)
    freshness = models.FloatField(default=0, help_text="How new its terms were to the space.")
    prior = models.FloatField(default=0, help_text="How likely it is to answer anything.")
    is_reply = models.BooleanField()
    speaker = models.CharField(max_length=255)
    day = models.IntegerField(help_text="When it was said, in days since 1970.")
    terms = TermsField()
    vector = HalfVectorField(null=True)

    def __str__(self) -> str:
        return f"a passage of {self.memory_id}"
