"""The `trimton` command."""

from typing import Any

import click

from trimton.cli.bisect import bisect
from trimton.cli.capture import capture
from trimton.cli.check import check
from trimton.cli.env import env
from trimton.cli.minimize import minimize
from trimton.cli.replay import replay
from trimton.cli.submit import submit
from trimton.cli.sweep import sweep
from trimton.model.errors import TrimtonError
from trimton.report.terminal import printable


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except TrimtonError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            context.exit(error.exit_code)


@click.group(cls=_Commands, commands=[minimize, sweep, capture, check, bisect, replay, env, submit])
@click.version_option(package_name="trimton")
def main() -> None:
    """Cut a failing Triton script down to the smallest kernel that fails the same way."""
