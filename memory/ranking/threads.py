"""The order of turns in conversations, and the episodes that they form."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence

import numpy as np

from memory.ranking.passages import Passage
from memory.ranking.table import Ints, Table

# An episode is a stretch of one thread on one day. The cap gives an endless thread episodes too.
EPISODE_TURNS = 40

Order = list[tuple[int, int]]  # a thread's (position, turn), sorted


class Turns(Table):
    """One entry for each memory. Turn 0 stands for "none" and is its own neighbour."""

    def __init__(self) -> None:
        super().__init__()
        self.before = np.zeros(0, np.intp)
        self.after = np.zeros(0, np.intp)
        self.episode = np.zeros(0, np.intp)
        self.first_row = np.zeros(0, np.intp)
        self.last_row = np.zeros(0, np.intp)
        self.grow(1)
        self.episode_count = 1
        self._live: dict[int, tuple[int, int]] = {}  # memory: its turn, and its passages left
        self._threads: dict[Hashable, Order] = {}
        self._places: dict[int, tuple[Order, int]] = {}  # turn: its thread, and its position
        self._episodes: dict[tuple[Hashable, int], tuple[int, int]] = {}  # id, turns so far

    def add(self, passages: Sequence[Passage], first_row: int) -> list[int]:
        """Link passages, which may come in any order, and return the turn of each."""
        turn_count = self.size
        self.grow(len({each.memory for each in passages if each.memory not in self._live}))
        turns = []
        for row, passage in enumerate(passages, first_row):
            turn, count = self._live.get(passage.memory, (turn_count, 0))
            if not count:
                turn_count += 1
                self.first_row[turn] = row
                self.episode[turn] = self._episode(passage)
            if passage.thread is not None and turn not in self._places:
                self._link(passage, turn)
            self.last_row[turn] = row
            self._live[passage.memory] = turn, count + 1
            turns.append(turn)
        return turns

    def remove(self, passage: Passage) -> None:
        """Drop a passage. When a turn has none left, its neighbours close up."""
        turn, count = self._live.pop(passage.memory)
        if count > 1:
            self._live[passage.memory] = turn, count - 1
        elif turn in self._places:
            order, position = self._places.pop(turn)
            del order[bisect_left(order, (position, turn))]
            self._join(int(self.before[turn]), int(self.after[turn]))

    def window(self, turns: Ints, reach: int) -> Ints:
        """Return the turns from `reach` before to `reach` after, one line for each offset."""
        window = np.empty((2 * reach + 1, len(turns)), np.intp)
        window[reach] = earlier = later = turns
        for step in range(1, reach + 1):
            window[reach - step] = earlier = self.before[earlier]
            window[reach + step] = later = self.after[later]
        return window

    def _link(self, passage: Passage, turn: int) -> None:
        order = self._threads.setdefault(passage.thread, [])
        place = bisect_left(order, (passage.position, turn))
        if place:
            self._join(order[place - 1][1], turn)
        if place < len(order):
            self._join(turn, order[place][1])
        order.insert(place, (passage.position, turn))
        self._places[turn] = order, passage.position

    def _join(self, earlier: int, later: int) -> None:
        if earlier:
            self.after[earlier] = later
        if later:
            self.before[later] = earlier

    def _episode(self, passage: Passage) -> int:
        key = passage.thread, passage.day
        episode, length = self._episodes.get(key, (0, EPISODE_TURNS))
        if length == EPISODE_TURNS or passage.thread is None:
            episode, length = self.episode_count, 0
            self.episode_count += 1
        self._episodes[key] = episode, length + 1
        return episode
