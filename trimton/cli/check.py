"""`trimton check`."""

import sys
from pathlib import Path
from typing import Any

import click

from trimton.cli import flags
from trimton.cli.stored import StoredResult
from trimton.intake.releases import named_release
from trimton.model.errors import CannotRun, TrimtonError
from trimton.model.result import Outcome, Result
from trimton.model.toolchain import is_release
from trimton.report.terminal import printable
from trimton.toolchains.builds import installed_package
from trimton.toolchains.checkout import checkout_around, is_built_from
from trimton.toolchains.releases import installed_release

SKIP = 125  # to `git bisect run` any other error code would mean that the commit is bad
_EXIT_CODES = {Outcome.PASSES: 0, Outcome.SAME: 1}


class _Check(click.Command):
    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        try:
            return super().make_context(*args, **kwargs)
        except click.UsageError as error:
            error.show()
            sys.exit(SKIP)


@click.command(cls=_Check)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.option(
    "--triton", metavar="BUILD", help="As for `minimize`. Default: the installed Triton, else the result's release."
)
@flags.gpu
@flags.requirements
@flags.unconfined
def check(folder: Path, triton: str | None, gpu: str | None, requirements: tuple[str, ...], unconfined: bool) -> None:
    """Run the result in DIR again, as the test for `git bisect run`. The GPU is the result's unless one is named.

    Exits 0 where it passes, 1 on the same failure, and 125 on another failure or where it cannot tell.
    """
    try:
        stored = StoredResult.read(folder, gpu, requirements, unconfined)
        seen = stored.run_on(triton or _default_release(stored.result))
    except TrimtonError as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(SKIP)
    click.echo(printable(stored.describe(seen)))
    sys.exit(_EXIT_CODES.get(seen.outcome, SKIP))


def _default_release(result: Result) -> str | None:
    installed = installed_release()
    if checkout := checkout_around(Path.cwd()):
        _demand_own_build(checkout, installed)
    if installed:
        return None
    click.echo("No Triton is installed, so the result's release is used.", err=True)
    return named_release(result.triton).release if result.triton else None


def _demand_own_build(checkout: Path, installed: str | None) -> None:
    """Any other Triton would give every commit the same answer."""
    package = installed_package()
    if not (installed and package) or is_release(installed) or not is_built_from(checkout, package, installed):
        found = f"has Triton {installed}, which was not built from it as it is now" if installed else "has no Triton"
        raise CannotRun(f"This is a Triton checkout, but {sys.executable} {found}. Install the build there.")
