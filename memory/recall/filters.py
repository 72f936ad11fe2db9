"""Which rows of an index a request may see."""

from collections.abc import Callable
from datetime import datetime
from math import inf

import numpy as np
from django.db.models import Q
from numpy.typing import NDArray
from pydantic import model_validator

from memory.access.caller import Caller
from memory.inputs import Label, LastMoment, Metadata, Moment, ScopeIds
from memory.models import Kind, Scope
from memory.recall.entries import Entry
from memory.recall.index import END_KNOWN, ENDS, RECORDED, RETIRED, STARTS, Audience, HotIndex
from memplane.types.base import KindName

Mask = NDArray[np.bool_]


class Filters(ScopeIds):
    include_history: bool = False
    """Also show what was replaced, forgotten or has expired, marked as such."""
    include_shared: bool = False
    """Also search the learning and items of the tenant's shared space."""
    kinds: list[KindName] = []
    tags: list[Label] = []
    """Only memories that have all of these."""
    metadata: Metadata = {}
    """Only memories whose metadata has all of these values."""
    since: Moment | None = None
    until: LastMoment | None = None
    as_of: LastMoment | None = None
    """Answer with what was true then."""
    known_at: LastMoment | None = None
    """Answer with what the server knew then."""

    @model_validator(mode="after")
    def _check_range(self) -> Filters:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is later than until")
        return self

    def moment(self, now: datetime) -> datetime:
        """The time that the answer is for."""
        return self.as_of or min(self.known_at or now, now)

    def reaches(self, scope: str, scope_id: str) -> bool:
        if scope == Scope.PROJECT:
            return self.project_id in ("", scope_id)
        return scope == Scope.USER or getattr(self, f"{scope}_id") == scope_id


def within_scope(project_id: str, agent_id: str, session_id: str) -> Q:
    """`Filters.reaches`, for a query."""
    project = Q(project_id=project_id) if project_id else Q()
    return (
        Q(scope=Scope.USER)
        | Q(project, scope=Scope.PROJECT)
        | Q(scope=Scope.AGENT, agent_id=agent_id)
        | Q(scope=Scope.SESSION, session_id=session_id)
    )


def visible_rows(
    index: HotIndex,
    caller: Caller,
    filters: Filters,
    now: datetime,
    keep: Callable[[Entry], bool] | None = None,
) -> Mask | None:
    """None stands for all rows, which is the usual case. `keep` is a route's own filter."""
    masks: list[Mask] = []
    admitted = [_admits(audience, caller, filters) for audience in index.audiences]
    if not all(admitted):
        masks.append(np.array(admitted)[index.audience_codes])

    starts = index.times[STARTS]
    holds_messages = Kind.MESSAGE in index.kinds
    # A message stamped ahead by its sender's clock is still recallable at once.
    if filters.as_of or not holds_messages:
        masks.append(starts <= filters.moment(now).timestamp())
    if filters.since:
        masks.append(starts >= filters.since.timestamp())
    if filters.until:
        masks.append(starts <= filters.until.timestamp())
    if index.has_endings or filters.known_at:
        masks.append(_in_force(index, filters, now))

    if filters.tags or filters.metadata:
        matches = (_matches(entry, filters) for entry in index.entries)
        masks.append(np.fromiter(matches, bool, len(index.entries)))
    if keep:
        masks.append(index.kept_by(keep))
    return np.logical_and.reduce(masks) if masks else None


def may_be_visible(caller: Caller, filters: Filters, now: datetime) -> Q:
    """`visible_rows` for a query. It lets through more, such as sentences that have ended."""
    found = within_scope(filters.project_id, filters.agent_id, filters.session_id)
    if "*" not in caller.roles:
        found &= Q(allowed_roles__has_any_keys=["*", *caller.roles])
    if known := filters.known_at:
        found &= Q(recorded_at__lte=known) & (Q(retired_at=None) | Q(retired_at__gt=known))
    else:
        found &= Q(retired_at=None)
    if not filters.include_history:
        found &= Q(kind=Kind.MESSAGE) | Q(valid_to=None) | Q(valid_to__gt=filters.moment(now))
    conditions = {
        "kind__in": filters.kinds,
        "tags__contains": filters.tags,
        "metadata__contains": filters.metadata,
        "valid_from__gte": filters.since,
        "valid_from__lte": min(filter(None, [filters.until, filters.as_of]), default=None),
    }
    return found & Q(**{lookup: value for lookup, value in conditions.items() if value})


def _admits(audience: Audience, caller: Caller, filters: Filters) -> bool:
    return (
        (not filters.kinds or audience.kind in filters.kinds)
        and filters.reaches(audience.scope, audience.scope_id)
        and caller.may_see(audience.allowed_roles)
    )


def _in_force(index: HotIndex, filters: Filters, now: datetime) -> Mask:
    times = index.times
    if filters.known_at:
        known = filters.known_at.timestamp()
        held = (times[RECORDED] <= known) & (known < times[RETIRED])
    else:
        known, held = inf, times[RETIRED] == inf
    ended = (times[ENDS] <= filters.moment(now).timestamp()) & (times[END_KNOWN] <= known)
    if Kind.MESSAGE not in index.kinds:
        return held if filters.include_history else held & ~ended
    is_history = np.array([audience.is_history for audience in index.audiences], bool)
    is_history = is_history[index.audience_codes]
    return held & np.where(is_history, ended & filters.include_history, ~ended)


def _matches(entry: Entry, filters: Filters) -> bool:
    return all(tag in entry.tags for tag in filters.tags) and all(
        name in entry.metadata and entry.metadata[name] == value
        for name, value in filters.metadata.items()
    )
