import re

import pytest
from django.contrib import admin
from django.test import Client
from django.urls import reverse

from memory.models import ApiKey, Conversation, EmbeddingVersion, Job, Memory, Space

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture
def filled(api):
    api.remember(f"I keep bees {SCRIPT}", {"role": "tool", "content": "Hive 7"}, session_id="s1")
    Job.objects.create(kind="embed", space=Space.objects.get(), status="failed", due_at=None)


def pages():
    """The list page of every model, and the page of its first row."""
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        yield reverse(f"{name}_changelist")
        if not model._meta.proxy and (row := model._default_manager.order_by("pk").first()):
            yield reverse(f"{name}_change", args=[row.pk])


def test_a_password_in_the_embedders_url_is_not_shown(filled, admin_client):
    EmbeddingVersion.objects.update(endpoint="http://ines:hunter2@127.0.0.1:9/v1")
    shown = [admin_client.get(url).text for url in pages() if "embeddingversion" in url]
    assert len(shown) == 2
    assert all("127.0.0.1:9" in page and "hunter2" not in page for page in shown)


def test_every_page_opens_and_shows_text_as_text(filled, admin_client):
    for url in pages():
        for query in ("", "?q=bees"):
            response = admin_client.get(url + query)
            assert response.status_code == 200, url
            assert SCRIPT not in response.text


def test_another_tenants_login_sees_none_of_it(filled, make_login, other_api):
    login = make_login(tenant=other_api.tenant)
    for url in pages():
        assert not re.search(r"\bbees\b|\bines\b|\bs1\b", login.get(url, follow=True).text), url


def test_search_leads_to_the_turn_in_its_conversation(filled, make_login):
    login = make_login(["read"])
    found = login.get("/admin/memory/memory/?q=BEES").text
    link = re.search(r'href="(/admin/memory/conversation/\d+/change/\?at=0)#m0"', found)[1]
    chat = login.get(link).text
    assert chat.index("I keep bees") < chat.index("untrusted") < chat.index("Hive 7")


def test_a_failed_job_is_retried(filled, make_login):
    form = {"action": "retry_selected", "_selected_action": Job.objects.get(kind="embed").pk}
    make_login(["read"]).post("/admin/memory/job/", form)
    assert Job.objects.get(kind="embed").status == "failed"
    make_login(["read", "write"]).post("/admin/memory/job/", form)
    assert Job.objects.get(kind="embed").status == "queued"


def test_a_key_is_shown_once_and_revoked(tenant, make_login, other_api):
    login = make_login()
    form = {"name": "bot", "rights": ["read"], "roles": "ops, dev", "trust": "agent"}
    assert make_login(["read"]).get("/admin/memory/apikey/").status_code == 403
    assert (
        "mpk_"
        not in login.post("/admin/memory/apikey/add/", form | {"tenant": other_api.tenant.pk}).text
    )

    page = login.post("/admin/memory/apikey/add/", form | {"tenant": tenant.pk}).text
    bot = Client(headers={"X-API-Key": re.search(r"mpk_\w{48}", page)[0]})
    assert bot.get("/v1/users").status_code == 200
    key = ApiKey.objects.get(name="bot")
    assert key.roles == ["ops", "dev"]
    login.post("/admin/memory/apikey/", {"action": "revoke_selected", "_selected_action": key.pk})
    assert bot.get("/v1/users").status_code == 401


@pytest.mark.parametrize("model", [Space, Conversation])
def test_a_user_or_a_conversation_is_erased(filled, make_login, model):
    form = {"action": "erase_selected", "_selected_action": model.objects.get().pk, "confirmed": 1}
    make_login().post(f"/admin/memory/{model._meta.model_name}/", form)
    assert not Memory.objects.exists()


def test_a_newcomer_finds_a_conversation_in_the_browser(server, page, user):
    server.client().remember("I keep bees", user_id=user, session_id="garden")
    page.goto(f"/admin/memory/space/?q={user}")
    page.get_by_role("link", name=user).click()
    page.get_by_label("Query").fill("hobbies")
    page.keyboard.press("Enter")
    assert "user: I keep bees" in page.inner_text("#recalled")
    page.get_by_role("link", name="garden").click()
    assert page.inner_text(".turn.user p") == "I keep bees"
    page.goto("/docs")
    page.get_by_text("Recall what matters").first.wait_for()
