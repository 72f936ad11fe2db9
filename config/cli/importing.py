"""The command that moves old chats and notes in."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from config.cli.client import CONTROL_CHARACTERS, user_option

if TYPE_CHECKING:
    from integrations.importing.run import Report

MOST_SHOWN = 20
RESUME = "Run the same command again to go on from there."


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@user_option
@click.option("--project", "project_id", metavar="ID", help="Put everything in this project.")
@click.option("--trust-notes", is_flag=True, help="You wrote the Markdown: do not mark it.")
@click.option("--tenant", metavar="NAME", help="Put a Memplane export in this tenant.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.pass_context
def import_files(
    context: click.Context,
    paths: tuple[Path, ...],
    user_id: str,
    project_id: str | None,
    trust_notes: bool,
    tenant: str | None,
    as_json: bool,
) -> None:
    """Import old chats and notes from files, folders or zips.

    It reads ChatGPT and Claude data exports, Claude Code transcripts, mem0's JSON, JSON Lines,
    Markdown and what `memplane export` wrote. A repeat adds nothing, so run it again to resume.
    """
    from integrations.importing.run import Import, Options
    from integrations.importing.sources import Source, find_sources
    from memory.transfer.lines import is_export
    from memplane import Client, MemplaneError

    only_user = context.get_parameter_source("user_id") == ParameterSource.COMMANDLINE
    if any(map(is_export, paths)):
        if len(paths) > 1 or only_user or project_id:
            raise click.UsageError("Give a Memplane export alone, without --user or --project.")
        # It goes straight to the database, not through a server.
        from config.cli.operations import import_export

        import_export(paths[0], tenant, as_json)
        return
    if tenant:
        raise click.UsageError("--tenant is for a Memplane export. Others go to the key's tenant.")

    job = Import(Client(), Options(user_id, only_user, project_id, trust_notes))
    with ExitStack() as archives:
        sources = [source for path in paths for source in find_sources(path, archives)]
        size = sum(source.size for source in sources if isinstance(source, Source))
        bar = click.progressbar(
            length=size, label="Importing", file=sys.stderr, hidden=not sys.stderr.isatty()
        )
        try:
            with bar:
                job.run(sources, bar.update)
        except (MemplaneError, KeyboardInterrupt) as error:
            stored = job.report.counts["stored"]
            progress = f" {stored:,} messages or more are stored. {RESUME}" if stored else ""
            raise click.ClickException(f"{str(error) or 'Interrupted.'}{progress}") from error

    report = job.report
    if as_json:
        click.echo(json.dumps(report.as_json()))
    else:
        _show(report)
    if not (report.formats or report.problems):
        raise click.ClickException("Found nothing to import. `memplane import -h` lists formats.")
    context.exit(1 if report.problems else 0)


def _show(report: Report) -> None:
    counts = report.counts
    for problem in report.problems[:MOST_SHOWN]:
        _echo(f"{problem.place}: {problem.reason}", err=True)
    if counts["failed"] > MOST_SHOWN:
        _echo(f"... and {counts['failed'] - MOST_SHOWN:,} more. --json lists them.", err=True)
    if not report.formats:
        return
    read = ", ".join(f"{name} ({_count(files, 'file')})" for name, files in report.formats.items())
    users = sorted(report.users)
    whose = f"the user {users[0]!r}" if len(users) == 1 else _count(len(users), "user")
    _echo(f"Read {read}.\nStored {_count(counts['stored'], 'message')} for {whose}.")
    notes = {
        "Already held, or never stored": counts["skipped"],
        "Erased before, and left out": counts["erased"],
        "Credentials removed": counts["redacted"],
        "Files of no known format": len(report.passed_over),
        "Not imported": counts["failed"],
    }
    for note, count in notes.items():
        if count:
            _echo(f"{note}: {count:,}")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _echo(text: str, err: bool = False) -> None:
    printable = CONTROL_CHARACTERS.sub("\ufffd", text).encode(errors="replace").decode()
    click.echo(printable, err=err)
