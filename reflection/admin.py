"""The review queue: each proposal beside its evidence and the lessons that it resembles."""

from dataclasses import dataclass
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from memory.admin.base import TenantAdmin, caller_for, membership_of, readable, rights_of
from memory.errors import Refusal
from memory.evidence.search import Found, SearchRequest, ranked
from memory.models import Memory, Right
from memory.models.record import parse_public_id
from reflection.models import Proposal
from reflection.queue import RELATED, reviewable
from reflection.review import ReviewRequest, review
from reflection.steps import is_failure

PER_PAGE = 20
EVIDENCE_IN_QUEUE, EVIDENCE_ON_PAGE = 4, 1000
MOST_RESEMBLING, RESEMBLES = 3, 0.45
DONE = {"approve": "Approved", "deny": "Denied", "edit": "Edited"}


@dataclass
class Card:
    proposal: Proposal
    evidence: list[tuple[Memory, bool]]
    left_out: int
    missing: int
    replaces: Memory | None
    resembles: list[Found]


@admin.register(Proposal)
class ProposalAdmin(TenantAdmin):
    view_right = Right.REVIEW

    def get_urls(self) -> list[URLPattern]:
        decide = self.admin_site.admin_view(require_POST(self.decide_view))
        return [path("decide/", decide, name="reflection_decide"), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Proposal]:
        rows = super().get_queryset(request)
        if (member := membership_of(request.user)) and not member.user.is_superuser:
            rows = reviewable(caller_for(request.user, member.tenant_id))
        return rows.select_related(*RELATED).prefetch_related("decisions")

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        uid = parse_public_id(object_id)
        return self.get_queryset(request).filter(uid=uid).first() if uid else None

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        asked = request.GET.get("status")
        status = asked if asked in Proposal.Status.values else Proposal.Status.PENDING
        soonest_first = status == Proposal.Status.PENDING
        rows = self.get_queryset(request).filter(status=status)
        rows = rows.order_by(*["expires_at", "pk"] if soonest_first else ["-expires_at", "-pk"])
        page = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
        return self.page(
            request,
            "admin/reflection/queue.html",
            "Review queue",
            status=status,
            statuses=Proposal.Status.choices,
            page=page,
            cards=[_card(request.user, proposal, EVIDENCE_IN_QUEUE) for proposal in page],
            may_read_evidence=Right.FORENSIC in rights_of(request.user),
        )

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kw: Any) -> Any:
        return self.page(
            request,
            "admin/reflection/proposal.html",
            "Proposed lesson",
            card=_card(request.user, self.object_or_404(request, object_id), EVIDENCE_ON_PAGE),
            may_read_evidence=Right.FORENSIC in rights_of(request.user),
        )

    def decide_view(self, request: HttpRequest) -> HttpResponse:
        form = request.POST
        chosen = [self.object_or_404(request, uid) for uid in form.getlist("proposal")]
        done = sum(self._decide(request, proposal) for proposal in chosen)
        if not chosen:
            self.message_user(request, "Select some proposals first.", messages.WARNING)
        elif done:
            verb = DONE.get(form["decision"], "Inspected")
            self.message_user(request, f"{verb} {done} proposal{'s' * (done > 1)}.")
        return redirect("admin:reflection_proposal_changelist")

    def _decide(self, request: HttpRequest, proposal: Proposal) -> bool:
        fields = request.POST.dict()
        # Browsers send a text area's line breaks as CRLF.
        text = fields.get("edited_content", "").replace("\r\n", "\n").strip()
        # Whoever changed the text and then pressed Approve means the text that they see.
        is_reworded = text and text.split() != proposal.content.split()
        if fields.get("decision") == "approve" and proposal.is_pending and is_reworded:
            fields["decision"] = "edit"
        fields |= {"proposal_id": str(proposal.uid), "actor": request.user.get_username()}
        try:
            asked = ReviewRequest.model_validate(fields | {"edited_content": text})
            review(caller_for(request.user, proposal.tenant_id), asked)
        except Refusal as refusal:
            problem = str(refusal)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
        else:
            return True
        # Named by its id: a message is kept in a cookie, which erasure would not reach.
        self.message_user(request, f"Proposal {proposal.uid}: {problem}", messages.ERROR)
        return False


def _card(user: Any, proposal: Proposal, most_evidence: int) -> Card:
    cited = set(proposal.source_evidence_ids)
    held = [
        step for step in readable(user, proposal.evidence.order_by("pk")) if step.public_id in cited
    ]
    may_read = proposal.is_pending and Right.READ in rights_of(user)
    caller = caller_for(user, proposal.tenant_id)
    replaces = proposal.replaces if may_read and not proposal.is_renewal else None
    resembles = []
    if may_read:
        asked = SearchRequest(
            query=proposal.content,
            user_id=proposal.space.user_id,
            include_shared=True,
            memory_kind="learning",
            limit=MOST_RESEMBLING + 1,
        )
        close = [found for found in ranked(caller, asked) if found.cosine >= RESEMBLES]
        close.sort(key=lambda found: -found.cosine)
        resembles = [found for found in close if found.memory != proposal.replaces]
    return Card(
        proposal=proposal,
        evidence=[(step, is_failure(step)) for step in held[:most_evidence]],
        left_out=len(held[most_evidence:]),
        missing=len(cited) - len(held),
        replaces=replaces if replaces and caller.may_see(replaces.allowed_roles) else None,
        resembles=resembles[:MOST_RESEMBLING],
    )
