"""The spaces and memories that a request reaches."""

from dataclasses import replace
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from memory.access.caller import Caller
from memory.access.reach import readable_by
from memory.evidence.write import in_force
from memory.inputs import ScopeIds
from memory.models import Kind, Memory, Space
from memory.recall.filters import within_scope
from memory.recall.lines import SHARED_KINDS


class Place(ScopeIds):
    include_shared: bool = False
    """Also read the learning and items of the tenant's shared space."""


class WidePlace(Place):
    all_users: bool = False
    """Read every space that the key can reach, in every scope."""


def spaces_of(caller: Caller, place: Place) -> QuerySet[Space]:
    spaces = Space.objects.filter(tenant_id=caller.tenant_id)
    if _is_wide(place) and not caller.fixed_user_id:
        return spaces
    user_id = caller.user_or_shared(place.user_id)
    return spaces.filter(user_id__in=[user_id, ""] if place.include_shared else [user_id])


def reached(caller: Caller, place: Place) -> QuerySet[Memory]:
    """Every version, ended or not."""
    rows: Any = Memory.objects.exclude(kind=Kind.SUMMARY)
    if not _is_wide(place):
        rows = rows.filter(within_scope(place.project_id, place.agent_id, place.session_id))
    if not _is_wide(place) or caller.fixed_user_id:
        where = Q(space__user_id=caller.user_or_shared(place.user_id))
        if place.include_shared:
            where |= Q(space__user_id="", kind__in=SHARED_KINDS)
        rows = rows.filter(where)
    # A key that is fixed to a user may read the shared space too.
    return readable_by(replace(caller, fixed_user_id=""), rows)


def current(caller: Caller, place: Place) -> QuerySet[Memory]:
    return reached(caller, place).filter(in_force())


def among(memories: QuerySet[Memory], column: str = "pk") -> Exists:
    """Whether a row's column names one of these memories.

    It checks the rows that were found. Given a plain join and more than a few ids, SQLite would
    start from the tenant and read its every memory.
    """
    return Exists(memories.filter(pk=OuterRef(column)))


def _is_wide(place: Place) -> bool:
    return isinstance(place, WidePlace) and place.all_users
