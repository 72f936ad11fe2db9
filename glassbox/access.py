"""Which tenant a login looks at, and as whom."""

from typing import Any

from memory.access.caller import Caller
from memory.admin.base import caller_for, rights_of, tenants_of
from memory.errors import Forbidden
from memory.inputs import clean
from memory.models import Right, Tenant


def find_tenant(user: Any, name: str) -> Tenant:
    """Without a name, the login's first. Another's is reported as one that does not exist."""
    tenants = tenants_of(user) if Right.READ in rights_of(user) else Tenant.objects.none()
    if (tenant := (tenants.filter(name=clean(name)) if name else tenants).first()) is None:
        raise Forbidden(f"This login cannot read {'that' if name else 'any'} tenant.")
    return tenant


def viewer(user: Any, tenant_name: str) -> Caller:
    return caller_for(user, find_tenant(user, tenant_name).pk)
