from tests.support.steps import crowd, sqlite_steps


def test_an_operation_and_a_topic_cost_no_more_among_many_memories(api, beliefs):
    (said,) = api.remember({"role": "user", "content": "Hello", "id": "first"})["message_ids"]
    held = beliefs.add("Plays oboe", topic_key="music")

    def add_and_list(city):
        beliefs.add(f"Lives in {city}", topic_key=city, source_ids=[said, "first"])
        assert len(beliefs.history(topic_key=city)) == 1

    among_few = sqlite_steps(lambda: add_and_list("Porto"))
    crowd(said)
    crowd(held)
    add_and_list("Tartu")  # The hot index reads the crowd.
    assert sqlite_steps(lambda: add_and_list("Ghent")) < 1.2 * among_few
