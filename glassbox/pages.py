"""The pages. Each is a frame that its script fills."""

from pathlib import Path

from django.contrib.admin.views.decorators import staff_member_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from glassbox.access import find_tenant
from glassbox.demo.tenant import is_demo
from memory.admin.base import rights_of, tenants_of
from memory.errors import Forbidden

USERS_SUGGESTED = 200
# A page names them all, or the browser would find each only once its importer had arrived.
MODULES = sorted(path.name for path in Path(__file__).parent.glob("static/glassbox/js/*.js"))
# With trusted types, the browser refuses to turn any string into markup.
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'"
)


@require_safe
@never_cache
@staff_member_required
def page(request: HttpRequest, view: str) -> HttpResponse:
    try:
        tenant = find_tenant(request.user, request.GET.get("tenant", ""))
    except Forbidden as refusal:
        response = render(request, "glassbox/refused.html", {"reason": refusal}, status=403)
    else:
        spaces = tenant.spaces.exclude(user_id="").order_by("-updated_at")
        context = {
            "view": view,
            "modules": MODULES,
            "tenant": tenant,
            "in_tenant": f"?tenant={tenant.name}",
            "is_demo": is_demo(tenant),
            "tenants": tenants_of(request.user),
            "rights": rights_of(request.user),
            "users": list(spaces.values_list("user_id", flat=True)[:USERS_SUGGESTED]),
            "origin": request.build_absolute_uri("/").rstrip("/"),
        }
        response = render(request, f"glassbox/{view}.html", context)
    response["Content-Security-Policy"] = CONTENT_POLICY
    return response
