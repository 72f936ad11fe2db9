"""This process's hot indexes, of which the least recently used go when they pass the bound."""

import threading
from collections import OrderedDict

from django.conf import settings

from memory.batches import in_batches
from memory.recall.index import HotIndex, SpaceState, TooLarge, read_states

Kinds = tuple[str, ...]
BYTES_PER_SPACE = 20_000
SPACES_PER_QUERY = 500


class HotIndexes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spaces: OrderedDict[int, dict[Kinds, HotIndex]] = OrderedDict()
        self._sizes: dict[int, int] = {}
        self.nbytes = 0

    def current(self, state: SpaceState, kinds: Kinds) -> HotIndex:
        """An index that holds every write up to the state's revision."""
        with self._lock:
            indexes = self._spaces.setdefault(state.space_id, {})
            self._spaces.move_to_end(state.space_id)
            index = indexes.get(kinds)
            if index is None or not index.serves(state):
                index = indexes[kinds] = HotIndex(state, kinds)
        if index.revision < state.revision:
            try:
                with index.lock:
                    index.catch_up(state.revision)
            except TooLarge as large:
                with self._lock:
                    if indexes[kinds] is index:
                        indexes[kinds] = HotIndex(state, kinds, large.sample_share)
                return self.current(state, kinds)
            except BaseException:
                self.drop(state.space_id)  # It may be half updated.
                raise
            self._weigh(state.space_id)
        if index.is_rescored:
            with index.lock:
                if index.is_rescored:
                    index.read_standings()
        return index

    def mark_rescored(self) -> None:
        """Make each index read its layers and decay scores again, when it is next used."""
        with self._lock:
            for indexes in self._spaces.values():
                for index in indexes.values():
                    index.is_rescored = True

    def refresh(self, space_id: int) -> None:
        """Bring a space's indexes up to date now, if it has any that need no reload."""
        if indexes := dict(self._spaces.get(space_id, {})):
            states = read_states("s.id = %s", [space_id])
            if not states or not all(index.serves(states[0]) for index in indexes.values()):
                self.drop(space_id)
                return
            for kinds in indexes:
                self.current(states[0], kinds)

    def drop(self, space_id: int) -> None:
        with self._lock:
            self._spaces.pop(space_id, None)
            self.nbytes -= self._sizes.pop(space_id, 0)

    def drop_stale(self) -> None:
        """Let go of what another process erased or restored, though nobody asks for it here."""
        with self._lock:
            held = {space_id: list(indexes.values()) for space_id, indexes in self._spaces.items()}
        for batch in in_batches(held, SPACES_PER_QUERY):
            found = read_states(f"s.id IN ({', '.join(['%s'] * len(batch))})", batch)
            states = {state.space_id: state for state in found}
            for space_id in batch:
                state = states.get(space_id)
                if state is None or not all(index.serves(state) for index in held[space_id]):
                    self.drop(space_id)

    def clear(self) -> None:
        for space_id in list(self._spaces):
            self.drop(space_id)

    def _weigh(self, space_id: int) -> None:
        with self._lock:
            if indexes := self._spaces.get(space_id):
                size = BYTES_PER_SPACE + sum(index.nbytes for index in indexes.values())
                self.nbytes += size - self._sizes.get(space_id, 0)
                self._sizes[space_id] = size
            while self.nbytes > settings.INDEX_BYTES and len(self._spaces) > 1:
                oldest, _ = self._spaces.popitem(last=False)
                self.nbytes -= self._sizes.pop(oldest, 0)


hot_indexes = HotIndexes()
