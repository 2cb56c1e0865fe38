"""`trimton minimize`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from trimton import pipeline
from trimton.cli import flags, resuming, source
from trimton.cli.folder import SCRIPT_OUTPUTS, OutputFolder
from trimton.cli.signals import stop_on_signal
from trimton.model.case import Case, Form, Hints
from trimton.model.options import Options
from trimton.model.progress import Progress, Step
from trimton.model.records import Searched
from trimton.reduce.mlir.reproducer import FILE_NAME
from trimton.report import terminal
from trimton.report.files import output_files
from trimton.report.stats import show_stats

_DEFAULTS = Options()
_OUTPUTS = {Form.MLIR: (FILE_NAME,), Form.TRACEBACK: ()}


@click.command(cls=source.TakesCommand)
@source.path
@flags.build
@flags.also
@flags.triton_repo
@flags.triton_opt
@flags.gpu
@flags.environment
@flags.requirements
@flags.out
@click.option("--jobs", type=click.IntRange(min=1), default=_DEFAULTS.jobs, help="Trials at once. Default: one a core.")
@flags.budget
@flags.mlir
@flags.bisect
@flags.pick
@flags.allow_write
@flags.unconfined
@flags.show_output
@click.option(
    "--hang-after",
    "hang_seconds",
    type=flags.Seconds(),
    default=_DEFAULTS.hang_seconds,
    show_default=True,
    help="Processor time in one compiler step that counts as a hang.",
)
@click.option("--stats", is_flag=True, help="Print where the time went, and what each pass of the reducer won.")
@click.option("--resume", is_flag=True, help="Go on from the best result in the output folder, which PATH may name.")
def minimize(resume: bool, **given: Any) -> None:
    """Reduce the script, test file, folder, archive, issue text, log or MLIR at PATH, or a command's failing launch.

    Exits 0 with a result, 1 where nothing failed, 2 on bad input, and 3 where this machine cannot run the case.
    """
    path = given["path"] or given["out"]
    resumed = given["out"] if resume else None
    if resume and not source.has_command() and (not given["path"] or resuming.is_result_folder(path)):
        given, resumed = resuming.with_remembered(given, path), path
    _minimize(resumed, resuming.arguments_record(given), **given)


def _minimize(
    resumed: Path | None,
    arguments: bytes,
    path: Path | None,
    triton: str | None,
    also: tuple[str, ...],
    gpu: str | None,
    environment: str,
    requirements: tuple[str, ...],
    pick: int,
    out: Path,
    show_output: bool,
    stats: bool,
    **options: Any,
) -> None:
    triton, options["builds"] = flags.chosen_builds(triton, also)
    case = source.read(path, Hints(triton, gpu, environment, requirements, pick))
    folder = OutputFolder(out, _OUTPUTS.get(case.form, SCRIPT_OUTPUTS), _inputs(path, case), arguments)
    earlier = resuming.earlier_result(resumed) if resumed else None
    if resumed and not earlier:
        click.echo(terminal.printable(f"{resumed} holds no result to resume, so the run starts anew."), err=True)
    searches: list[Searched] = []
    with stop_on_signal() as stop, terminal.LiveProgress(show_output) as live:

        def on_progress(progress: Progress) -> None:
            live.show(progress)
            searches[:] = progress.searches
            if progress.best and progress.step is not Step.REPRODUCE:
                folder.write(output_files(progress.best))

        result = pipeline.minimize(case, Options(**options), on_progress, stop, earlier=earlier)
        folder.write(output_files(result))
    terminal.show_result(result, folder.path)
    if stats:
        show_stats(result, searches)
    sys.exit(result.exit_code)


def _inputs(path: Path | None, case: Case) -> list[Path]:
    if not path:
        return [Path(word.partition("::")[0]) for word in case.command]
    given = path if os.path.lexists(path) else Path(str(path).partition("::")[0])
    folder = given if given.is_dir() else given.resolve().parent
    return [given, *(folder / name for name in case.files)]
