"""What every operation on a swarm starts with: its guard, and its lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps

from django.db import transaction

from federation.models import Swarm
from memory.access.caller import Caller, needs
from memory.errors import Forbidden
from memory.models import Right, Space
from memory.writing.store import changing


def check_whole_tenant(caller: Caller) -> None:
    if caller.fixed_user_id:
        raise Forbidden("A swarm works for many users, so a key fixed to one cannot reach it.")


def swarm_needs[Request, Result](
    right: Right,
) -> Callable[[Callable[[Caller, Request], Result]], Callable[[Caller, Request], Result]]:
    """As `needs`, for what spans a tenant's users."""

    def guard(
        operation: Callable[[Caller, Request], Result],
    ) -> Callable[[Caller, Request], Result]:
        @needs(right)
        @wraps(operation)
        def guarded(caller: Caller, request: Request) -> Result:
            check_whole_tenant(caller)
            return operation(caller, request)

        return guarded

    return guard


@contextmanager
def locked_swarm(tenant_id: int) -> Iterator[Swarm]:
    """A transaction in which nobody else changes this tenant's ledger or lanes.

    Locks are taken in one order everywhere: a space, the swarm, then the tenant's log.
    """
    with transaction.atomic():
        swarm, _ = Swarm.objects.select_for_update().get_or_create(tenant_id=tenant_id)
        yield swarm


def ensure_spaces(caller: Caller, user_ids: set[str]) -> None:
    """Erasure works on a space, so everyone whose text the swarm holds must have one."""
    spaces = Space.objects.filter(tenant_id=caller.tenant_id, user_id__in=user_ids)
    for user_id in user_ids - set(spaces.values_list("user_id", flat=True)):
        with changing(caller, user_id):
            pass
