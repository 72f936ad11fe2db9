"""Fits the model by which awareness tells a related turn from an unrelated one.

Run it again whenever the ranker is refitted. docs/dynamics.md has the command. It also leaves in
the cache, for each fold, a ranker and a model that never saw that fold's conversations.
"""

import argparse
import json
import pickle
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import datasets, training
from benchmarks.datasets import Conversation, Message
from benchmarks.dynamics_turns import FACTS_AND_TURNS, UNRELATED, without_names
from benchmarks.labels import Labeller
from benchmarks.spaces import Setup, Space
from benchmarks.vectors import CachedEmbedder
from memory.dynamics.relevance import WEIGHTS, log_odds, signals
from memory.ranking import rank
from memory.ranking.candidates import find_candidates
from memory.ranking.model import Model
from memory.ranking.ranking import MIN_CANDIDATES
from memory.ranking.signals import describe

FOLDS = 5
CHATS = {"chat": None, "4 sessions": 4, "1 session": 1}  # how many sessions the space holds
# A needless excerpt of a chat fills the budget, where a needless fact is one short line.
CHAT_CAUTION = 2.5


class Case(NamedTuple):
    """A space, and the turns that it is tried with."""

    shape: str
    fold: int
    conversation: Conversation
    turns: dict[str, list[str]]  # by sort; all but the unrelated should be answered


class Example(NamedTuple):
    shape: str
    sort: str
    fold: int
    signals: dict[str, float]


def cases(conversations: Sequence[Conversation], chance: random.Random) -> Iterator[Case]:
    """A conversation keeps to one fold, and so does each unrelated turn."""
    requests = chance.sample(found := _requests(conversations), min(len(found), 300))
    for number, whole in enumerate(each for each in conversations if each.name != "pooled"):
        fold = number % FOLDS
        for shape, size in CHATS.items():
            count = len(whole.sessions)
            part = _part(whole, chance.sample(range(count), size or count))
            asked = [question.text for question in part.questions]
            turns = {"named": asked, "nameless": [without_names(each, whole) for each in asked]}
            turns["unrelated"] = UNRELATED[fold::FOLDS]
            yield Case(shape, fold, part, turns | {"unrelated requests": requests[fold::FOLDS]})
    for pooled in (each for each in conversations if each.name == "pooled"):
        for fold in range(FOLDS):
            sessions = range(fold, len(pooled.sessions), FOLDS)
            for shape, size in (("250 assistant chats", 250), *[("25 assistant chats", 25)] * 4):
                part = _part(pooled, chance.sample(sessions, size))
                turns = defaultdict(list, unrelated=UNRELATED[fold::FOLDS])
                for question in part.questions:
                    turns[question.dataset].append(question.text)
                yield Case(shape, fold, part, turns)
    for fold in range(FOLDS):
        own, others = FACTS_AND_TURNS[fold::FOLDS], FACTS_AND_TURNS[fold - 1 :: FOLDS]
        for pairs in (own, *(own[at : at + 2] for at in range(0, len(own), 2))):
            facts = [Message(fact, "", "", fact, datetime.now(UTC)) for fact, _ in pairs]
            turns = {"implied": [turn for _, turn in pairs]}
            turns["unrelated"] = UNRELATED[fold::FOLDS] + [turn for _, turn in others]
            turns["unrelated requests"] = requests[fold::FOLDS][:20]
            yield Case("facts", fold, Conversation("facts", [[fact] for fact in facts], []), turns)


def _requests(conversations: Sequence[Conversation]) -> list[str]:
    """What strangers opened a chat with, if it was not about themselves. Many are long."""
    chats = [chat for each in conversations if each.name == "pooled" for chat in each.sessions]
    openers = [chat[0].text for chat in chats if chat and chat[0].role == "user"]
    return [text for text in openers if not re.search(r"\bI['’](?:m|ve)\b|\b[Mm]y\b", text)]


def _part(whole: Conversation, numbers: list[int]) -> Conversation:
    sessions = [whole.sessions[number] for number in sorted(numbers)]
    held = {message.id for session in sessions for message in session}
    questions = [q for q in whole.questions if any(piece[0] in held for piece in q.evidence)]
    return Conversation(whole.name, sessions, questions)


def held_out_rankers(
    conversations: Sequence[Conversation], embedder: CachedEmbedder
) -> list[Model]:
    """The shipped ranker knows these questions, so it would make every turn look too familiar."""
    lessons = []
    for number, chat in enumerate(each for each in conversations if each.name != "pooled"):
        space = Space(chat, embedder, Setup("default"))
        labeller = Labeller(space, embedder)
        for question in chat.questions:
            query, labels = space.query(question.text), labeller.labels(question)
            found = find_candidates(space.corpus, query, space.visible(question), MIN_CANDIDATES)
            names, described = describe(space.corpus, query, found)
            shares = np.array([labels.get(row, 0) for row in found.rows.tolist()], np.float32)
            lessons.append((number % FOLDS, training.Example([described.T.copy()], [shares], 1)))
    return [
        training.train(names, [each for its_fold, each in lessons if its_fold != fold], networks=1)
        for fold in range(FOLDS)
    ]


def examples(case: Case, embedder: CachedEmbedder, ranker: Model | None) -> Iterator[Example]:
    space = Space(case.conversation, embedder, Setup("default"))
    for sort, turns in case.turns.items():
        for turn in turns:
            query = space.query(turn)
            found = signals(space.corpus, query, rank(space.corpus, query, model=ranker))
            yield Example(case.shape, sort, case.fold, found)


def fit(rows: Sequence[Example]) -> dict[str, float]:
    """Each shape of space counts the same, however many turns it was tried with."""
    groups = [(row.shape, row.sort.startswith("unrelated")) for row in rows]
    sizes = {group: groups.count(group) for group in set(groups)}
    caution = {(shape, True): CHAT_CAUTION for shape, _ in sizes if shape != "facts"}
    costs = [100 * caution.get(group, 1) / sizes[group] for group in groups]
    matrix = np.array([list(row.signals.values()) for row in rows])
    model = LogisticRegression(alpha=1 / 30, max_iter=2000).fit(
        matrix, [not is_unrelated for _, is_unrelated in groups], costs
    )
    weights = dict(zip(rows[0].signals, model.coef_[0], strict=True))
    weights["bias"] = model.intercept_[0]
    return {name: round(float(weight), 4) for name, weight in weights.items()}


def held_out_table(rows: Sequence[Example], by_fold: Sequence[dict[str, float]]) -> str:
    answered = defaultdict(list)
    for row in rows:
        answered[row.shape, row.sort].append(log_odds(by_fold[row.fold], row.signals) >= 0)
    lines = ["| Space | Turns | Count | Answered |", "|---|---|--:|--:|"]
    for (shape, sort), outcomes in sorted(answered.items()):
        lines.append(f"| {shape} | {sort} | {len(outcomes)} | {np.mean(outcomes):.3f} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--model", type=Path, required=True, help="the embedding model's folder")
    parser.add_argument("--cache", type=Path, required=True, help="keeps vectors between runs")
    arguments = parser.parse_args()
    embedder = CachedEmbedder(arguments.model, arguments.cache)
    conversations = datasets.load(arguments.data)
    rankers = held_out_rankers(conversations, embedder)
    tried = cases(conversations, random.Random(0))
    # Those rankers know no chat with an assistant, so other spaces get the shipped one.
    rows = [
        row
        for case in tried
        for row in examples(case, embedder, rankers[case.fold] if case.shape in CHATS else None)
    ]
    embedder.save()
    by_fold = [fit([row for row in rows if row.fold != fold]) for fold in range(FOLDS)]
    for fold in range(FOLDS):
        with (arguments.cache / f"fold-{fold}.pickle").open("wb") as file:
            pickle.dump((rankers[fold], by_fold[fold]), file)
    print(held_out_table(rows, by_fold))
    WEIGHTS.write_text(json.dumps(fit(rows), indent=2) + "\n")


if __name__ == "__main__":
    main()
