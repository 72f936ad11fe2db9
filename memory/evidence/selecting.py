"""The stored rows that a request reaches, for the routes that list and do not rank."""

import json
import re
from dataclasses import replace

from django.db.models import Q, QuerySet

from memory.access.caller import Caller
from memory.access.reach import readable_by
from memory.evidence.requests import SelectRequest
from memory.evidence.write import in_force
from memory.models import Kind, Memory
from memory.recall.filters import within_scope
from memory.recall.search import find_spaces

BOTH_KINDS = (Kind.LEARNING, Kind.EVIDENCE)


def selected(caller: Caller, request: SelectRequest) -> QuerySet[Memory]:
    user_id = caller.user_or_shared(request.user_id)
    spaces = find_spaces(caller, user_id, shared=request.include_shared)
    kinds = [request.memory_kind] if request.memory_kind else BOTH_KINDS
    places = Q(pk__in=[])
    for owner, space in spaces.items():
        allowed = [kind for kind in kinds if owner == user_id or kind == Kind.LEARNING]
        places |= Q(space_id=space.space_id, kind__in=allowed)
    scope = within_scope(request.project_id, request.agent_id, request.session_id)
    rows = Memory.objects.filter(places, scope, in_force())
    if request.agent_id:
        rows = rows.filter(agent_id=request.agent_id)
    if request.memory_type:
        rows = rows.filter(memory_type=request.memory_type)
    # The spaces are the caller's own or the shared one, which a fixed key may read too.
    reader = replace(request.narrowed(caller), fixed_user_id="")
    return readable_by(reader, rows).select_related("space")


def containing(text: str, column: str = "content") -> Q:
    """Whatever the case. Both databases may fold only ASCII letters themselves."""
    if text.isascii():
        return Q(**{f"{column}__icontains": text})
    return Q(**{f"{column}__regex": "".join(map(_either_case, text))})


def tagged(tag: str) -> Q:
    """Narrows by the list's text, since SQLite cannot look inside it."""
    spellings = {json.dumps(tag), json.dumps(tag, ensure_ascii=False)}
    element = "|".join(map(re.escape, spellings))
    return Q(tags_text__regex=rf"(^\[|, )({element})(\]$|, )")


def _either_case(character: str) -> str:
    forms = {character, character.lower(), character.upper(), character.upper().lower()}
    letters = "".join(form for form in forms if len(form) == 1)
    return f"[{letters}]" if len(letters) > 1 else re.escape(character)
