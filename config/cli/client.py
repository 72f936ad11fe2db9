"""What the commands that call a running server share."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from pydantic import BaseModel

    from memplane import Client


CONTROL_CHARACTERS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")

user_option = click.option(
    "--user",
    "-u",
    "user_id",
    envvar="MEMPLANE_USER",
    default="me",
    show_default=True,
    help="Whose memory it is.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the server's reply.")


def scope_options[Command: Callable[..., Any]](command: Command) -> Command:
    for name in ("session", "agent", "project"):
        command = click.option(f"--{name}", f"{name}_id", metavar="ID")(command)
    return user_option(command)


def connect() -> Client:
    from memplane import Client

    return Client(retries=0)


def show(reply: BaseModel, as_json: bool, text: str) -> None:
    # Stored text must not be able to drive the terminal.
    click.echo(reply.model_dump_json() if as_json else CONTROL_CHARACTERS.sub("\ufffd", text))
