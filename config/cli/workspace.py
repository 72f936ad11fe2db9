"""`memplane memorize`: uploads files and folders to a running server."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from config.cli.client import CONTROL_CHARACTERS, connect, json_option, scope_options
from memplane.errors import InvalidRequest

if TYPE_CHECKING:
    from memplane import Client
    from memplane.types.workspace import Memorized

MODALITIES = ["document", "conversation", "image", "video", "audio"]
# What programs leave beside people's files.
CLUTTER = (".", "~$", "__pycache__", "__MACOSX", "node_modules", "Thumbs.db", "desktop.ini")


@click.command()
@click.argument("paths", nargs=-1, required=True)
@scope_options
@click.option("--shared", is_flag=True, help="Store in the shared space, not a user's.")
@click.option("--modality", type=click.Choice(MODALITIES), help="By default, told from each file.")
@click.option("--encoding", metavar="NAME", help="Of text files, if it is guessed wrongly.")
@click.option("--no-wait", is_flag=True, help="Leave all extraction to the server's jobs.")
@json_option
def memorize(
    paths: tuple[str, ...],
    shared: bool,
    modality: str | None,
    encoding: str | None,
    no_wait: bool,
    as_json: bool,
    **user: Any,
) -> None:
    """Store files, folders and URLs. A path that is sent again replaces its earlier version."""
    from rich.console import Console
    from rich.progress import track

    names = list(dict.fromkeys(name for path in paths for name in _expand(path)))
    if not names:
        raise click.ClickException("There are no files there.")
    options = {
        "user": user | {"user_id": None} if shared else user,
        "modality": modality,
        "encoding": encoding,
        "wait": False if no_wait else None,
    }
    client, console = connect(), Console(stderr=True)
    outcomes = Counter[str]()

    def say(text: str) -> None:
        console.out(CONTROL_CHARACTERS.sub("\ufffd", text), highlight=False)

    is_piped = not console.is_terminal
    for name in track(names, "Memorizing", console=console, transient=True, disable=is_piped):
        try:
            reply = _send(client, name, options)
        except (InvalidRequest, OSError) as error:
            outcomes["refused"] += 1
            cause = getattr(error, "strerror", None) or str(error).removeprefix("request: ")
            say(f"refused   {_short(name)}: {cause}")
            continue
        outcome = "unchanged" if reply.unchanged and not reply.error else reply.status
        outcomes[outcome] += 1
        if as_json:
            print(reply.model_dump_json())
        else:
            say(f"{outcome:9} {_short(name)}: {_details(reply)}")
    say(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) + ".")
    if outcomes["stored"]:
        say("They can be recalled now. Items are extracted once the server has an LLM_MODEL.")
    if outcomes["refused"] or outcomes["failed"]:
        raise SystemExit(1)


def _expand(given: str) -> Iterator[str]:
    if _is_url(given):
        yield given
        return
    if not (path := Path(given).resolve()).exists():
        raise click.BadParameter(f"{given} does not exist.", param_hint="PATHS")
    if not path.is_dir():
        yield str(path)
        return
    for folder, folders, files in os.walk(path, onerror=_refuse_folder):
        folders[:] = sorted(name for name in folders if not name.startswith(CLUTTER))
        for file in sorted(Path(folder, name) for name in files if not name.startswith(CLUTTER)):
            # A link could lead to a file that the user never meant to send.
            if file.is_file() and not file.is_symlink():
                yield str(file)


def _refuse_folder(error: OSError) -> None:
    raise click.ClickException(f"{error.filename}: {error.strerror}")


def _send(client: Client, name: str, options: dict[str, Any]) -> Memorized:
    # A file's name need not be valid Unicode.
    url = os.fsencode(name).decode(errors="backslashreplace")
    return client.memorize(url, file=None if _is_url(name) else name, replaces=url, **options)


def _details(reply: Memorized) -> str:
    counts = {"passage": reply.passages, "item": len(reply.items), "LLM call": reply.llm_calls}
    tally = ", ".join(f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n)
    return " ".join(filter(None, [tally and f"{tally}.", reply.error, *reply.notes]))


def _is_url(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def _short(name: str) -> str:
    return os.fsencode(name.removeprefix(f"{Path.cwd()}{os.sep}")).decode(errors="replace")
