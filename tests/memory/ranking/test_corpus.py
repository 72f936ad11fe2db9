from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.ranking import Corpus, Passage, sentence_spans, split_passages
from memory.ranking.tally import Tally
from tests.memory.ranking.helpers import FILLER, Chat

long_texts = st.lists(
    st.one_of(st.text(max_size=30), st.sampled_from([*FILLER, " ", "\n", "猫" * 90, "x" * 300])),
    max_size=30,
).map("".join)


def order_of(corpus, row):
    """The texts of the turns before and after a row."""
    window = corpus.turns.window(corpus.rows.turn[[row]], 1)[:, 0]
    return [corpus.passages[corpus.turns.first_row[turn]].text for turn in window if turn]


@given(long_texts)
def test_passages_cover_a_text(text):
    covered = set()
    for start, end in split_passages(text):
        assert text[start:end] == text[start:end].strip() != ""
        covered.update(range(start, end))
    assert all(index in covered or character.isspace() for index, character in enumerate(text))


@given(long_texts)
def test_sentences_cover_a_text_once(text):
    joined = "".join(text[start:end] for start, end in sentence_spans(text))
    assert "".join(joined.split()) == "".join(text.split())


@given(st.lists(long_texts, min_size=2, max_size=6), st.data())
def test_a_tally_in_batches_agrees_with_the_whole_corpus(texts, data):
    passages = [Passage(number, text, 0, len(text)) for number, text in enumerate(texts)]
    whole = Corpus(0, None)
    whole.add(passages)
    cut = data.draw(st.integers(1, len(passages) - 1))
    earlier = Tally({})
    tallied = earlier.add(passages[:cut]) + Tally(earlier.counts).add(passages[cut:])
    assert [each.prior for each in tallied] == pytest.approx(whole.rows.prior, abs=1e-4)


def test_passages_in_a_dense_script_are_shorter():
    text = "我的猫叫豆包，它很喜欢晒太阳。" * 100
    assert max(end - start for start, end in split_passages(text)) < 256


def test_adding_one_by_one_ranks_like_adding_at_once(embedder):
    chat = Chat(embedder).fill(["Ines", "Tomas"])
    bulk = Chat(embedder)
    vectors = chat.corpus.rows.vector
    bulk.corpus.add(
        [replace(p, vector=v) for p, v in zip(chat.corpus.passages, vectors, strict=True)]
    )
    one, other = chat.rank("Did Ines fix the kettle?"), bulk.rank("Did Ines fix the kettle?")
    assert one.rows[:10] == other.rows[:10]
    assert one.scores == pytest.approx(other.scores, rel=1e-3)


@given(st.permutations(range(5)))
def test_turns_may_arrive_in_any_order(positions):
    chat = Chat()
    rows = {position: chat.say(str(position), position=position)[0] for position in positions}
    assert order_of(chat.corpus, rows[2]) == ["1", "2", "3"]
    assert order_of(chat.corpus, rows[4]) == ["3", "4"]


def test_a_revision_takes_the_place_of_the_removed_turn():
    chat = Chat()
    first, second, _ = (chat.say(text)[0] for text in ("one", "two", "three"))
    chat.corpus.remove([second, second])
    assert chat.corpus.passages[second].source == ""
    assert order_of(chat.corpus, first) == ["one", "three"]
    (revised,) = chat.say("deux", memory=2, position=2)
    assert order_of(chat.corpus, revised) == ["one", "deux", "three"]


def test_parts_of_one_memory_may_differ_in_thread_and_label():
    chat = Chat()
    chat.say("I live in Porto. I keep bees.")
    whole = chat.corpus.passages[0]
    chat.corpus.remove([0])
    past = replace(whole, end=16, thread=None, label="user (superseded)")
    chat.corpus.add([past, replace(whole, start=17)])
    assert chat.recall("Porto").text.splitlines()[1:] == [
        "user (superseded): I live in Porto.",
        "user: I keep bees.",
    ]
    chat.corpus.remove([2, 1])
    assert chat.recall("Porto").text == ""


def test_adding_nothing_is_allowed():
    corpus = Corpus(8, None)
    corpus.add([])
    assert len(corpus) == 0


def test_a_vector_does_not_depend_on_its_batch(embedder):
    together = embedder.embed(FILLER[:3])
    assert np.array_equal(together[1], embedder.embed(FILLER[1:2])[0])
    assert np.linalg.norm(together, axis=1) == pytest.approx(1)


def test_the_lexicon_relates_words_but_not_numbers(embedder):
    dog, puppy, invoice, number = embedder.lexicon.vectors(["dog", "puppy", "invoice", "50"])
    assert dog @ puppy > 0.5 > dog @ invoice
    assert not number.any()
