"""The commands that store, recall and erase, through a running server."""

import json
from typing import IO, Any

import click

from config.cli.client import connect, json_option, scope_options, show, user_option
from memplane.counts import counted


@click.command()
@click.argument("words", nargs=-1)
@click.option(
    "--file",
    "-f",
    type=click.File("rb"),
    help="A JSON list of messages in OpenAI or Anthropic shape, or - for standard input.",
)
@scope_options
@json_option
def remember(words: tuple[str, ...], file: IO[bytes] | None, as_json: bool, **ids: Any) -> None:
    """Store what you type, or a conversation from a file."""
    text = " ".join(words)
    if bool(text.strip()) == bool(file):
        raise click.UsageError("Give the text to remember, or --file.")
    reply = connect().remember(_messages(file) if file else text, **ids)
    notes = [f"Stored {reply.stored} of {reply.stored + reply.skipped} messages."]
    if reply.erased:
        notes.append(f"{reply.erased} were erased before, and stay erased.")
    if reply.redactions:
        notes.append(f"Removed credentials: {', '.join(reply.redactions)}.")
    show(reply, as_json, " ".join([*notes, *reply.errors]))


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@scope_options
@click.option("--tokens", "max_memory_tokens", type=int, help="The budget.  [default: 800]")
@click.option("--as-of", metavar="DATE", help="Answer with what was true then.")
@click.option("--history", "include_history", is_flag=True, help="Show replaced facts too.")
@json_option
def recall(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Print what an agent would be given for a query."""
    reply = connect().recall(" ".join(words), include_shared=True, **options)
    if reply.text or as_json:
        show(reply, as_json, reply.text)
    else:
        click.echo(f"Nothing to recall for the user {options['user_id']!r}.", err=True)


@click.command()
@click.argument("memory_ids", nargs=-1)
@user_option
@click.option("--session", "session_id", metavar="ID", help="Erase this session.")
@click.option("--project", "project_id", metavar="ID", help="Erase this project.")
@click.option("--all", is_flag=True, help="Erase all that the user has.")
@click.option("--dry-run", is_flag=True, help="Only count what would go.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def erase(
    memory_ids: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool, **selection: Any
) -> None:
    """Erase memories for good, with their history and what was derived from them."""
    selection["memory_ids"] = memory_ids or None
    # The server refuses this too, but names its own fields and not these options.
    if sum(bool(value) for name, value in selection.items() if name != "user_id") != 1:
        raise click.UsageError("Give exactly one of: memory ids, --session, --project or --all.")
    client = connect()
    if not (yes or dry_run):
        preview = client.erase(dry_run=True, **selection)
        if preview.counts:
            # The user has a default, so say whose memory is about to go.
            click.echo(
                f"From the user {selection['user_id']!r}: {_tally(preview.counts)}.", err=True
            )
            click.confirm("Erase for good?", abort=True, err=True)
    reply = client.erase(dry_run=dry_run, **selection)
    show(reply, as_json, f"{'Would erase' if dry_run else 'Erased'} {_tally(reply.counts)}.")


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(counted(kind, count) for kind, count in counts.items()) or "nothing"


def _messages(file: IO[bytes]) -> list[Any]:
    try:
        content = json.load(file)
    except (ValueError, RecursionError) as error:
        raise click.ClickException(f"{file.name} is not valid JSON: {error}") from error
    messages = content.get("messages") if isinstance(content, dict) else content
    if not isinstance(messages, list):
        raise click.ClickException(f"{file.name} must hold a list of messages.")
    return messages
