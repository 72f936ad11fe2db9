"""Times `memplane import` on a generated ChatGPT export. See docs/importing.md."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
import uuid
from functools import cache
from itertools import accumulate
from pathlib import Path

import django

import config  # noqa: F401  Names the settings.
from benchmarks.server import Server, private_server, summary
from memory.embeddings.embedders import local_embedder, model_folder

COMMAND = [sys.executable, "-m", "config.entry"]
MESSAGES_PER_CHAT = 20

dice = random.Random(1)


@cache
def vocabulary() -> tuple[list[str], list[float]]:
    """The model's whole words, which it lists commonest first, with cumulative Zipf weights."""
    tokenizer = json.loads((model_folder("") / "tokenizer.json").read_bytes())
    pieces = tokenizer["model"]["vocab"]
    words = [word for word in sorted(pieces, key=pieces.get) if re.fullmatch("[a-z]{2,}", word)]
    return words, list(accumulate(1 / rank for rank in range(1, len(words) + 1)))


def sentence(shortest: int, longest: int) -> str:
    words, weights = vocabulary()
    length = dice.randint(shortest, longest)
    return " ".join(dice.choices(words, cum_weights=weights, k=length)) + "."


def chat() -> list[tuple[str, str]]:
    """Short questions and longer answers, as in a chat with an assistant."""
    pairs = (
        (("user", sentence(5, 30)), ("assistant", sentence(30, 150)))
        for _ in range(MESSAGES_PER_CHAT // 2)
    )
    return [turn for pair in pairs for turn in pair]


def write_export(path: Path, messages: int) -> None:
    """A ChatGPT export."""
    with path.open("w") as file:
        for number in range(messages // MESSAGES_PER_CHAT):
            nodes = {}
            for at, (role, text) in enumerate(chat()):
                message = {
                    "author": {"role": role},
                    "content": {"parts": [text]},
                    "create_time": 1.7e9 + 3600 * number + at,
                }
                nodes[str(at)] = {"parent": str(at - 1), "message": message}
            conversation = {"id": uuid.uuid4().hex, "mapping": nodes, "current_node": str(at)}
            file.write(("," if number else "[") + json.dumps(conversation))
        file.write("]")


def embed_alone() -> tuple[float, float]:
    """Seconds for each message, by the clock and of CPU."""
    embedder = local_embedder()
    texts = [text for _ in range(50) for _, text in chat()]
    started, cpu = time.perf_counter(), time.process_time()
    embedder.embed(texts)
    return (time.perf_counter() - started) / len(texts), (time.process_time() - cpu) / len(texts)


def cpu_so_far(server: Server) -> float:
    """Seconds that the server, and the commands that have ended, have used."""
    shown = subprocess.check_output(["ps", "-o", "time=", str(server.process.pid)], text=True)
    own = sum(float(part) * 60**at for at, part in enumerate(reversed(shown.split(":"))))
    return own + os.times().children_user + os.times().children_system


def run_import(server: Server, export: Path, label: str) -> tuple[float, list[float]]:
    """Returns its seconds, and those of a recall in the same space every second meanwhile."""
    started, waits, peak = time.perf_counter(), [], 0
    command = [*COMMAND, "import", str(export), "--user=mover"]
    with subprocess.Popen(command, env=server.environment, stdout=subprocess.DEVNULL) as process:
        while True:
            try:
                assert process.wait(1) == 0
                break
            except subprocess.TimeoutExpired:
                waits.append(server.timed("/v1/recall", user_id="mover", query=sentence(8, 8)))
                size = subprocess.run(["ps", "-o", "rss=", str(process.pid)], capture_output=True)
                peak = max(peak, int(size.stdout or 0))
    seconds = time.perf_counter() - started
    print(f"  {label}: {seconds:.1f} s, with the importer at {peak / 1024:.0f} MB at most")
    return seconds, waits


def imports(server: Server, folder: Path, messages: int) -> None:
    print(f"Importing {messages:,} messages")
    write_export(export := folder / "conversations.json", messages)
    django.setup()
    before, cpu = embed_alone(), cpu_so_far(server)
    seconds, waits = run_import(server, export, "first run")
    cpu, after = cpu_so_far(server) - cpu, embed_alone()
    alone, alone_cpu = (messages * (a + b) / 2 for a, b in zip(before, after, strict=True))
    print(f"  {messages / seconds:.0f} a second, and the embedder alone {messages / alone:.0f}")
    print(f"  that is {alone / seconds:.0%} by the clock, and {alone_cpu / cpu:.0%} by CPU time")
    print(f"  recall meanwhile: {summary(waits)}")
    run_import(server, export, "repeat")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=5000, help="how many to import")
    messages = parser.parse_args().messages
    with private_server() as server:
        os.environ["MEMPLANE_HOME"] = server.environment["MEMPLANE_HOME"]
        imports(server, Path(os.environ["MEMPLANE_HOME"]), messages)


if __name__ == "__main__":
    main()
