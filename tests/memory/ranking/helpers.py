from datetime import UTC, datetime
from functools import cache

from memory.ranking import Corpus, Passage, pack, parse_query, rank, split_passages

NOW = datetime(2024, 6, 12, 12, tzinfo=UTC)  # a Wednesday
SUBJECTS = (  # noqa: SIM905
    "laundry traffic printer weather invoice carpet ladder stapler gutter kettle "
    "bus sofa lamp fence drawer"
).split()
REMARKS = (
    "The {} is a nuisance again, and nobody seems to mind.",
    "Somebody should look at the {} at some point.",
    "I had to deal with the {} and it took ages.",
    "Is there any news about the {}?",
    "Never mind the {}, it can wait a while longer.",
)
FILLER = [remark.format(subject) for subject in SUBJECTS for remark in REMARKS]


@cache
def _embed(embedder, text):
    return embedder.embed([text])[0]


class Chat:
    """A corpus that is written to and asked in plain text."""

    def __init__(self, embedder=None, lexicon=True):
        self.embedder = embedder
        self.corpus = Corpus(384, embedder.lexicon if embedder and lexicon else None)
        self.count = 0

    def say(self, text, speaker="", role="user", at=NOW, embed=True, **fields):
        """Store one message and return its rows."""
        self.count += 1
        fields = {
            "memory": self.count,
            "label": speaker or role or "note",
            "thread": "chat",
            "position": self.count,
            "utc_offset": 0,
        } | fields
        passages = [
            Passage(
                source=text,
                start=start,
                end=end,
                speaker=speaker,
                role=role,
                at=at.timestamp(),
                vector=self._vector(text[start:end]) if embed else None,
                **fields,
            )
            for start, end in split_passages(text)
        ]
        first = len(self.corpus)
        self.corpus.add(passages)
        return list(range(first, len(self.corpus)))

    def fill(self, speakers=("",), **fields):
        for index, text in enumerate(FILLER):
            self.say(text, speakers[index % len(speakers)], **fields)
        return self

    def query(self, text):
        query = parse_query(text, NOW, self.corpus)
        query.embedding = self._vector(query.embedding_input)
        return query

    def rank(self, text, **options):
        return rank(self.corpus, self.query(text), **options)

    def best(self, text, **options):
        return self.corpus.passages[self.rank(text, **options).rows[0]].text

    def recall(self, text, budget=400, **options):
        return pack(self.corpus, self.rank(text, budget_bytes=budget, **options), budget)

    def _vector(self, text):
        return _embed(self.embedder, text) if self.embedder else None
