from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from memory.ranking import rank
from tests.memory.ranking.helpers import NOW, Chat


@pytest.fixture(params=["vectors and lexicon", "vectors", "keywords"])
def chat(request, embedder):
    """Each way that the ranker may be equipped."""
    return Chat(None if request.param == "keywords" else embedder, "lexicon" in request.param)


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("我的猫叫豆包", "豆包"),
        ("来週、京都へ行きます", "京都"),
        ("ฉันชอบกินมะม่วงมาก", "มะม่วง"),
        ("우리 강아지는 산책을 좋아해요", "강아지"),
        ("Nous avons dîné à Besançon", "besancon"),
        ("Я живу в Тарту", "тарту"),
        ("The job died with ERR_CONN_42", "err_conn_42"),
        ("I bought a kayak", "What did I buy?"),
    ],
)
def test_finds_a_keyword_in_any_script(chat, said, asked):
    chat.fill().say("The job died with ERR_CONN_17")
    chat.say(said)
    chat.fill(thread="later")
    assert chat.best(asked) == said


def test_finds_by_meaning(embedder):
    chat = Chat(embedder).fill()
    chat.say("I adopted a beagle called Miso.")
    assert "Miso" in chat.best("Do I have a dog?")


def test_finds_an_answer_through_the_question_before_it(chat):
    chat.fill(["Ines", "Tomas"])
    chat.say("Where did you go on your honeymoon?", "Tomas")
    chat.say("Tartu, for ten days.", "Ines")
    chat.fill(["Tomas", "Ines"])
    assert "Tartu" in chat.recall("Where did Ines go on her honeymoon?", 200).text


def test_prefers_the_speaker_named(chat):
    chat.fill(["Ines", "Tomas"])
    chat.say("I play the oboe.", "Ines", thread=1)
    chat.say("I play the drums.", "Tomas", thread=2)
    assert "oboe" in chat.best("What does Ines play?")
    assert "drums" in chat.best("what does tomas play")


def test_learns_a_nickname():
    chat = Chat().fill(["Emilia", "Tomas"])
    chat.say("Morning!", "Emilia")
    chat.say("Hey Millie, how are you?", "Tomas")
    assert chat.query("What does Millie play?").speakers == chat.query("Emilia").speakers != []


def test_reads_a_name_in_a_script_without_spaces():
    chat = Chat().fill(["小明", "阿花"])
    assert chat.query("阿花喜欢什么").speakers == [2]


def test_a_common_word_does_not_name_a_speaker():
    query = Chat().fill(["Support Agent", "Will"]).query("who will support the release?")
    assert query.speakers == []
    assert "support" in query.terms


def test_in_a_group_a_name_also_finds_what_others_said(chat):
    chat.fill(["Ines", "Tomas", "Ada"])
    chat.say("Tomas is allergic to nuts.", "Ines")
    assert "nuts" in chat.recall("What is Tomas allergic to?", 150).text


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("What did I cook on 3 March 2024?", "risotto"),
        ("What did I cook last April?", "goulash"),
        ("What did I cook yesterday?", "dal"),
    ],
)
def test_prefers_the_date_named(chat, asked, expected):
    chat.fill(at=NOW - timedelta(300))
    chat.say("I cooked risotto.", at=datetime(2024, 3, 3, tzinfo=UTC), thread=1)
    chat.say("I cooked goulash.", at=datetime(2024, 4, 20, tzinfo=UTC), thread=2)
    chat.say("I cooked dal.", at=NOW - timedelta(1), thread=3)
    assert expected in chat.best(asked)


def test_finds_what_the_assistant_recommended(chat):
    chat.fill().say("Which novel should I read on the train?")
    chat.say("Try the novel Piranesi, which is short and strange.", role="assistant")
    chat.fill(thread="later")
    assert "Piranesi" in chat.recall("Which novel did you recommend?", 150).text


def test_finds_a_fact_in_the_middle_of_300_kb():
    chat = Chat()
    half = "".join(f"Line {number} of the report has nothing to say. " for number in range(3600))
    chat.say(f"{half}The locker code is 7316. {half}")
    assert "7316" in chat.recall("What is the locker code?", 800).text


def test_a_repeated_message_does_not_crowd_out_the_rest():
    chat = Chat().fill()
    chat.say("The backup failed because the disk was full.", thread="other")
    for _ in range(400):
        chat.say("Backup failed")
    text = chat.recall("backup failed").text
    assert "disk was full" in text
    assert text.count("Backup failed") == 1


def test_reads_the_question_at_the_end_of_100_kb(chat):
    chat.fill().say("My passport is in the blue folder.")
    assert "blue folder" in chat.recall("blah " * 20_000 + "Where is my passport?").text


def test_finds_a_row_that_has_no_vector_yet(embedder):
    chat = Chat(embedder).fill()
    rows = chat.say("The spare key is in the shed.", embed=False)
    ranking = chat.rank("Where is the spare key?")
    assert ranking.rows[:1] == rows
    assert ranking.cosine(rows[0]) == 0


def test_ranks_for_a_query_that_has_no_vector(embedder):
    chat = Chat(embedder).fill()
    rows = chat.say("The spare key is in the shed.")
    query = chat.query("Where is the spare key?")
    query.embedding = None
    assert rank(chat.corpus, query).rows[:1] == rows


def test_ranks_statements_that_stand_alone(chat):
    chat.fill(role="", thread=None).say("Lives in Ghent", role="", thread=None)
    assert chat.best("Where does the user live?") == "Lives in Ghent"


def test_a_hidden_row_lends_nothing_to_its_neighbours():
    rankings = []
    for secret in ("safe combination", "lunch menu"):
        chat = Chat().fill()
        (hidden,) = chat.say(f"What is the {secret}?")
        chat.say("It is the usual one.")
        rankings.append(chat.rank("combination", visible=np.arange(len(chat.corpus)) != hidden))
        assert hidden not in rankings[-1].rows
    assert rankings[0].rows == rankings[1].rows
    assert rankings[0].scores == pytest.approx(rankings[1].scores)


def test_a_write_may_come_between_parsing_and_ranking(chat):
    chat.fill(["Ines"])
    query, visible = chat.query("Does Ines keep bees?"), np.ones(len(chat.corpus), bool)
    rows = chat.say("I keep bees.", "Tomas")
    assert rows[0] in rank(chat.corpus, query).rows[:3]
    assert rows[0] not in rank(chat.corpus, query, visible).rows


def test_gives_absolute_signals_and_shares(embedder):
    chat = Chat(embedder).fill()
    (row,) = chat.say("I keep bees.")
    ranking = chat.rank("keep bees", explain=True)
    vectors = embedder.embed(["I keep bees.", "keep bees"])
    assert ranking.cosine(row) == pytest.approx(vectors[0] @ vectors[1], abs=1e-5)
    assert ranking.coverage(row) == pytest.approx(1)
    assert ranking.coverage(ranking.rows[-1]) == 0
    shares = ranking.shares(row)
    assert sum(shares.values()) == pytest.approx(ranking.scores[0])
    assert shares["keywords"] + shares["meaning"] + shares["related"] > shares["date"]
