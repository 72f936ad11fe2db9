from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate

from memory.errors import Forbidden, InvalidInput
from memory.models import Right, Trust


@dataclass(frozen=True, slots=True)
class Caller:
    """Who asks for an operation: a key, a person in the admin or the server itself."""

    tenant_id: int
    actor: str
    rights: frozenset[str] = frozenset(Right.values)
    roles: tuple[str, ...] = ()
    fixed_user_id: str = ""
    trust: str = Trust.USER

    def require(self, right: str) -> None:
        if right not in self.rights:
            raise Forbidden(f"This key lacks the {right} right.")

    def user(self, user_id: str | None) -> str:
        """The user whose space the call may reach."""
        if not (user := self.user_or_shared(user_id)):
            raise InvalidInput("Field required", "user_id")
        return user

    def user_or_shared(self, user_id: str | None) -> str:
        """As `user`, but naming nobody gives "", the tenant's shared space."""
        if self.fixed_user_id and user_id and user_id != self.fixed_user_id:
            raise Forbidden("This key is fixed to another user_id.")
        return self.fixed_user_id or user_id or ""

    def may_see(self, allowed_roles: Iterable[str]) -> bool:
        return "*" in self.roles or not {"*", *self.roles}.isdisjoint(allowed_roles)


def needs[**Arguments, Result](
    right: Right,
) -> Callable[
    [Callable[Concatenate[Caller, Arguments], Result]],
    Callable[Concatenate[Caller, Arguments], Result],
]:
    """Guard an operation, so that every interface which calls it makes the same check."""

    def guard(
        operation: Callable[Concatenate[Caller, Arguments], Result],
    ) -> Callable[Concatenate[Caller, Arguments], Result]:
        @wraps(operation)
        def guarded(caller: Caller, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            caller.require(right)
            return operation(caller, *args, **kwargs)

        guarded.right = right  # type: ignore[attr-defined]
        return guarded

    return guard
