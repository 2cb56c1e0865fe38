"""`trimton capture`."""

import sys
from pathlib import Path
from typing import Any

import click

from trimton import pipeline
from trimton.cli import captured, flags, source
from trimton.cli.signals import stop_on_signal
from trimton.diagnosis.names import brief, headline
from trimton.model.case import Hints
from trimton.model.errors import CannotRun
from trimton.model.options import Options
from trimton.model.result import Status
from trimton.report import terminal


@click.command(cls=source.TakesCommand)
@source.path
@flags.build
@flags.gpu
@flags.environment
@flags.requirements
@flags.pick
@flags.allow_write
@flags.unconfined
@flags.show_output
@click.option(
    "--out",
    type=click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path),
    default="captured.py",
    show_default=True,
    help="The file for the script, or - to print it.",
)
def capture(
    path: Path | None,
    triton: str | None,
    gpu: str | None,
    environment: str,
    requirements: tuple[str, ...],
    pick: int,
    out: Path,
    show_output: bool,
    **options: Any,
) -> None:
    """Write the failing launch of PATH, or of a command, as a standalone script, without reducing it.

    It holds the kernel's source and its arguments' shapes, and no tensor's values. Exits as `minimize` does.
    """
    triton, options["builds"] = flags.chosen_builds(triton)
    case = source.read(path, Hints(triton, gpu, environment, requirements, pick))
    captured.check_destination(out)
    with stop_on_signal() as stop, terminal.LiveProgress(show_output) as live:
        result, script = pipeline.capture(case, Options(bisect=False, **options), live.show, stop)
    others = [f"Also failed: {headline(failure)}" for failure in result.other_failures]
    for line in (result.summary, *result.notes, *others):
        click.echo(terminal.printable(line), err=True)
    if script:
        for line in captured.save(script, out):
            click.echo(terminal.printable(line), err=True)
    elif result.failure and result.status is Status.MINIMIZED:
        raise CannotRun(f"No launch is to blame, so none was captured: {brief(result.failure)}")
    sys.exit(result.exit_code)
