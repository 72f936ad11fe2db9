"""An erasure's counts in words, for the command line and the admin."""

# Where the server's name and an "s" would not read well.
IRREGULAR = {
    "category": ("category", "categories"),
    "evidence": ("piece of evidence", "pieces of evidence"),
    "learning": ("note or lesson", "notes or lessons"),
    "message_cut": ("message in part", "messages in part"),
    "summary": ("summary", "summaries"),
}


def counted(kind: str, count: int) -> str:
    noun = kind.replace("_", " ")
    one, many = IRREGULAR.get(kind, (noun, f"{noun}s"))
    return f"{count:,} {one if count == 1 else many}"
