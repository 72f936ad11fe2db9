import pytest

from memory.models import Memory, Space

LIST = "/admin/beliefs/belief/"


def act(login, action, *contents, **fields):
    ids = Memory.objects.latest_versions().filter(content__in=contents).values_list("pk", flat=True)
    return login.post(
        LIST, {"action": action, "_selected_action": list(ids), **fields}, follow=True
    )


def test_the_timeline_shows_history_and_sources_in_a_fixed_number_of_queries(
    api, beliefs, make_login, django_assert_max_num_queries
):
    for year in range(2010, 2022):
        api.remember(f"I live in <b>Town{year}</b>.")
        beliefs.add(f"Lives in Town{year}", topic_key="home", valid_from=f"{year}-01-01")
    login, url = make_login(), f"{LIST}of/{Space.objects.get().pk}/"
    with django_assert_max_num_queries(12):
        page = login.get(url).text
    assert page.index("Town2021") < page.index("Town2010")
    assert page.count('class="ended"') == 11
    assert "I live in &lt;b&gt;Town2021" in page


def test_correct_forget_and_merge(beliefs, make_login):
    login = make_login()
    bob = beliefs.add("Name is Bob")
    for content in ("Likes tea", "Enjoys tea", "Is unwell"):
        beliefs.add(content)
    assert "Correct" in login.get(f"{LIST}{bob}/change/").text
    assert "blank" in login.post(f"{LIST}{bob}/revise/", {"new_value": " "}, follow=True).text
    login.post(f"{LIST}{bob}/revise/", {"new_value": "Name is Alice"})
    act(login, "forget_selected", "Is unwell")
    assert (
        "takes over their sources" in act(login, "merge_selected", "Likes tea", "Enjoys tea").text
    )
    act(login, "merge_selected", "Likes tea", "Enjoys tea", content="Loves tea")
    assert sorted(beliefs.recalled("anything")) == ["Loves tea", "Name is Alice"]


def test_erasing_shows_a_preview_first(api, beliefs, make_login):
    login = make_login()
    api.remember("Hello. My locker code is 7316.")
    beliefs.add("Locker code is 7316")
    preview = act(login, "erase_selected", "Locker code is 7316").text
    assert "<li>1 belief</li>" in preview and "1 message in part" in preview
    assert len(beliefs.history()) == 1
    act(login, "erase_selected", "Locker code is 7316", confirmed="Erase")
    assert (beliefs.history(), api.stored()) == ([], ["Hello. [erased]"])


@pytest.mark.parametrize("who", ["reader", "other tenant"])
def test_who_may_change_nothing(beliefs, make_login, other_api, who):
    belief_id = beliefs.add("Likes tea")
    login = make_login(["read"]) if who == "reader" else make_login(tenant=other_api.tenant)
    assert login.post(f"{LIST}{belief_id}/revise/", {"forget": "1"}).status_code in (403, 404)
    act(login, "erase_selected", "Likes tea", confirmed="Erase")
    assert beliefs.statuses() == {"Likes tea": "active"}
