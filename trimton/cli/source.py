"""What `minimize` and `capture` work on: a path or, after `--`, a command."""

from pathlib import Path

import click

from trimton.intake import read_case, read_command
from trimton.model.case import Case, Hints

_COMMAND = "trimton.command"
EITHER = "Give either a PATH or, after --, a command."

path = click.argument("path", type=click.Path(path_type=Path), required=False, metavar="PATH | -- COMMAND...")


class TakesCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            dashes = args.index("--")
            args, ctx.meta[_COMMAND] = args[:dashes], args[dashes + 1 :]
        return super().parse_args(ctx, args)


def has_command() -> bool:
    return _COMMAND in click.get_current_context().meta


def command() -> list[str]:
    return list(click.get_current_context().meta[_COMMAND])


def read(given: Path | None, hints: Hints) -> Case:
    command = click.get_current_context().meta.get(_COMMAND)
    if (given is None) == (command is None):
        raise click.UsageError(EITHER)
    return read_case(given, hints) if given else read_command(command or (), hints)
