"""The `memplane` command."""

import sys
from importlib import import_module
from typing import Any

import click

from memplane.errors import MemplaneError
from memplane.version import __version__

# httpx loads its own command line, with all of Rich, unless that fails to import.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

# Each is imported only when it runs, so that a client command starts without Django.
COMMANDS = {
    "serve": "config.cli.server",
    "worker": "config.cli.server",
    "beat": "config.cli.server",
    "manage": "config.cli.server",
    "keys": "config.cli.keys",
    "remember": "config.cli.memories",
    "recall": "config.cli.memories",
    "erase": "config.cli.memories",
    "extract": "config.cli.beliefs",
    "import": "config.cli.importing",
    "export": "config.cli.operations",
    "backup": "config.cli.operations",
    "doctor": "config.cli.operations",
    "memorize": "config.cli.workspace",
    "connect": "config.cli.agents",
    "hook": "config.cli.agents",
    "mcp": "config.cli.agents",
    "audit": "config.cli.evidence",
    "telegram": "config.cli.evidence",
    "verify": "config.cli.verify",
    "tasks": "config.cli.federation",
    "nats": "config.cli.federation",
    "warden": "config.cli.federation",
    "demo": "config.cli.demo",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        found = vars(import_module(COMMANDS[name])).values()
        return next(one for one in found if isinstance(one, click.Command) and one.name == name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MemplaneError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="memplane")
def main() -> None:
    """Self-hosted long-term memory for AI agents."""
