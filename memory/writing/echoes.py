"""Removes what Memplane itself recalled from a message, so that memory never feeds on itself.

A marked block goes whole. Recalled text that was pasted without the marks is known by its layout,
and a line of it goes only if the space really holds what it says.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cached_property

from django.db.models import Q, QuerySet

from memory.models import Kind, Memory
from memory.ranking import collapse
from memory.recall.lines import STATEMENT_KINDS, statement_body, statement_line
from memplane.blocks import without_blocks

BULLETS = re.compile(r"(?:^- .*+\n?)++", re.MULTILINE)
DAY = re.compile(r"\[(\d{4}-\d\d-\d\d)\]\r?\n((?:[^\n:\[][^\n:]*+: .*+\n?)++)")
MOST_DAYS = 200


class Echoes:
    def __init__(self, tenant_id: int, user_id: str, session_id: str) -> None:
        self.tenant_id, self.user_id, self.session_id = tenant_id, user_id, session_id
        self._said_around: dict[str, str] = {}

    def remove(self, text: str, fingerprint_of: Callable[[str], str]) -> str:
        text = without_blocks(text)
        stripped = DAY.sub(self._unknown_lines, BULLETS.sub(self._unknown_list, text))
        # A turn that is sent again would match itself, or the beliefs that came of it.
        if stripped == text or fingerprint_of(text) in self._session_fingerprints:
            return text
        return stripped.strip()

    def _unknown_list(self, bullets: re.Match[str]) -> str:
        known = all(statement_body(line) in self._statements for line in bullets[0].splitlines())
        return "" if known else bullets[0]

    def _unknown_lines(self, day: re.Match[str]) -> str:
        said = self._said(day[1])
        lines = day[2].splitlines(keepends=True)
        unknown = [line for line in lines if not _is_in(line, said)]
        return day[0] if unknown == lines else "".join(unknown)

    @cached_property
    def _session_fingerprints(self) -> set[str]:
        rows = self._memories(self.user_id).filter(conversation__session_id=self.session_id)
        return set(rows.values_list("fingerprint", flat=True))

    @cached_property
    def _statements(self) -> set[str]:
        rows = self._memories(self.user_id, "").filter(kind__in=STATEMENT_KINDS)
        stated = rows.values_list("content", "name")
        return {statement_body(statement_line(content, "", name)) for content, name in stated}

    def _said(self, day: str) -> str:
        if day not in self._said_around and len(self._said_around) < MOST_DAYS:
            try:
                midnight = datetime.fromisoformat(day).replace(tzinfo=UTC)
                around = Q(valid_from__range=(midnight - timedelta(1), midnight + timedelta(2)))
            except ValueError, OverflowError:
                return ""
            rows = self._memories(self.user_id).filter(around, kind=Kind.MESSAGE)
            self._said_around[day] = "\n".join(
                map(collapse, rows.values_list("content", flat=True))
            )
        return self._said_around.get(day, "")

    def _memories(self, *user_ids: str) -> QuerySet[Memory]:
        return Memory.objects.filter(space__tenant_id=self.tenant_id, space__user_id__in=user_ids)


def _is_in(line: str, said: str) -> bool:
    words = collapse(line.partition(": ")[2]).strip("… ")
    return bool(words) and words in said
