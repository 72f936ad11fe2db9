"""Which stored memories a caller may read."""

import json
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Replace, StrIndex
from django.db.models.lookups import GreaterThan

from memory.access.caller import Caller
from memory.errors import NotFound
from memory.models import Kind, Memory, Right


def readable_by[Memories: QuerySet[Memory]](caller: Caller, memories: Memories) -> Memories:
    """Narrow to the caller's tenant, fixed user, roles and rights."""
    memories = memories.filter(space__tenant_id=caller.tenant_id)
    if caller.fixed_user_id:
        memories = memories.filter(space__user_id=caller.fixed_user_id)
    if Right.FORENSIC not in caller.rights:
        memories = memories.exclude(kind=Kind.EVIDENCE)
    if "*" not in caller.roles:
        memories = memories.filter(reduce(or_, map(_allows, {"*", *caller.roles})))
    return memories


def find_memory(caller: Caller, memory_id: str) -> Memory:
    """Another's memory is reported exactly as one that does not exist."""
    named = Memory.objects.with_public_ids(memory_id).select_related("space")
    if (memory := readable_by(caller, named).first()) is None:
        raise NotFound("Memory not found")
    return memory


def _allows(role: str) -> Q:
    # SQLite cannot ask whether a JSON list holds a value, so this looks for it in the list's text,
    # where only a whole element follows a bracket or a comma with an unescaped quote.
    text = Replace(
        Cast("allowed_roles", TextField()), Value('["'), Value(', "'), output_field=TextField()
    )
    spellings = {json.dumps(role), json.dumps(role, ensure_ascii=False)}
    return reduce(or_, (Q(GreaterThan(StrIndex(text, Value(f", {s}")), 0)) for s in spellings))
