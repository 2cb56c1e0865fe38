"""`trimton sweep`."""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from trimton import pipeline
from trimton.cli import flags, source, sweep_ci
from trimton.cli.folder import OutputFolder
from trimton.cli.remote import Remote
from trimton.cli.signals import stop_on_signal
from trimton.intake import read_command
from trimton.masking import mask_line
from trimton.model.case import Case, Hints
from trimton.model.errors import BadInput, CannotRun, TrimtonError
from trimton.model.options import Options
from trimton.model.progress import Listener
from trimton.model.result import Status
from trimton.report.files import output_files
from trimton.report.terminal import LiveProgress
from trimton.runner.machine import local_gpus
from trimton.runner.surroundings import USUAL_TARGET
from trimton.sweep import matrix
from trimton.sweep.baseline import compared, read_baseline
from trimton.sweep.claims import sweep_of
from trimton.sweep.document import FILE_NAME, Group, Sweep
from trimton.sweep.junit import to_junit
from trimton.sweep.markdown import to_markdown
from trimton.sweep.program import command_for, file_of, home_of
from trimton.sweep.results import case_of, examples
from trimton.sweep.running import Plan, Ran, run_cells
from trimton.sweep.terminal import show_sweep

_DEFAULTS = Options()
_FILE = click.Path(dir_okay=False, path_type=Path)
NAME_CHARACTERS = 60


@click.command(cls=source.TakesCommand)
@source.path
@click.option("--gpu", metavar="NAME,...", multiple=True, help="Targets or cards. Default: [tool.trimton]'s.")
@click.option("--triton", metavar="BUILD,...", multiple=True, help="Releases, newest, nightly, wheels or folders.")
@flags.requirements
@click.option("--configs", type=click.Choice(matrix.CONFIGS), help="Of an autotuner: all, or the first that fits.")
@click.option("--shard", metavar="I/N", default="1/1", help="Run the I-th of N parts of the matrix.")
@click.option(
    "--baseline", type=_FILE, multiple=True, help="An earlier sweep.json: only what is new fails. Repeatable."
)
@flags.out
@click.option("--junit", type=_FILE, help="Write a JUnit report.")
@click.option("--no-minimize", "minimizes", flag_value=False, default=True, help="Make no result for each failure.")
@click.option("--bisect", is_flag=True, help="Bisect each failure too, and look for workarounds.")
@flags.mlir
@click.option("--budget", type=flags.Seconds(), default=120, show_default=True, help="Time to minimize one failure.")
@click.option("--timeout", type=flags.Seconds(), default=Plan.cell_seconds, show_default=True, help="For one cell.")
@click.option("--jobs", type=click.IntRange(min=1), default=_DEFAULTS.jobs, help="Cores to use. Default: all.")
@flags.hang_after
@click.option("--server", metavar="URL", help="Submit each failing launch to this Trimton server.")
@click.option("--token", envvar="TRIMTON_TOKEN", help="Better TRIMTON_TOKEN, which other users cannot see.")
@flags.allow_write
@flags.unconfined
@flags.show_output
def sweep(
    path: Path | None,
    gpu: tuple[str, ...],
    triton: tuple[str, ...],
    requirements: tuple[str, ...],
    configs: str | None,
    shard: str,
    baseline: tuple[Path, ...],
    out: Path,
    junit: Path | None,
    minimizes: bool,
    timeout: float,
    server: str | None,
    token: str | None,
    show_output: bool,
    **options: Any,
) -> None:
    """Compile every kernel that PATH or a command launches, on each GPU and release. No card is needed.

    PATH is a script, a file of tests or a folder of them. The matrix comes from the options, or else from
    [tool.trimton] in pyproject.toml.

    Exits 0 where everything compiled, 1 on a failure, 2 on bad input, and 3 where the sweep is incomplete.
    """
    part, baselines = matrix.read_shard(shard), [read_baseline(each) for each in baseline]
    remote = Remote(server, token) if server else None
    if junit:
        sweep_ci.check_junit(junit)
    case, home, configuration = _program(path, requirements)
    targets = matrix.targets_named(gpu or configuration.gpu)
    targets = targets or [each.target for each in local_gpus()[:1]] or [USUAL_TARGET]
    cells = matrix.cells_of(targets, matrix.releases_named(triton or configuration.triton), part)
    plan = Plan(case, cells, Options(**options), (configs or configuration.configs) == "first", timeout)
    folder = OutputFolder(out, [FILE_NAME], baseline)

    def deliver(found: Sweep) -> None:
        folder.write({FILE_NAME: found.to_json(), "report.md": to_markdown(found)})

    with stop_on_signal() as stop, LiveProgress(show_output) as live:
        with contextlib.chdir(home):
            ran = run_cells(plan, live.show, stop)
        if ran and all(each.seen.bad_input for each in ran):
            raise BadInput(ran[0].seen.bad_input)
        deliver(found := compared(sweep_of(ran), baselines))
        if junit:
            _write(junit, to_junit(found))
        groups = list(found.failures)
        for index, group in enumerate(groups):
            if remote and not stop.is_set():
                group = sweep_ci.submitted(group, examples(group, found, ran), remote)
            if minimizes and not group.is_known and not stop.is_set():
                within = folder.path.absolute()
                with contextlib.chdir(home):
                    group = _minimized(group, found, ran, plan, within, live.show, stop)
            if group != groups[index]:
                groups[index] = group
                deliver(found := replace(found, failures=tuple(groups)))
    show_sweep(found, folder.path)
    sweep_ci.tell_github(found, home)
    sys.exit(found.exit_code)


def _program(path: Path | None, requirements: tuple[str, ...]) -> tuple[Case, Path, matrix.Configuration]:
    """Its case, the folder to run it in, and its project's settings."""
    if source.has_command() == bool(path):
        raise click.UsageError(source.EITHER)
    place = Path(os.path.realpath(file_of(path))) if path else Path.cwd()
    configuration, home = matrix.read_configuration(project := matrix.project_of(place)), home_of(place, project)
    command = command_for(path, home) if path else source.command()
    return read_command(command, Hints(requirements=(*configuration.require, *requirements))), home, configuration


def _minimized(
    group: Group, found: Sweep, ran: Sequence[Ran], plan: Plan, out: Path, listener: Listener, stop: threading.Event
) -> Group:
    cell, incident = examples(group, found, ran)[0]
    stem = re.sub(r"\W", "_", incident.origin.kernel)[:NAME_CHARACTERS] if incident.origin else "host"
    try:
        with contextlib.closing(OutputFolder(out / f"{stem}-{group.signature}")) as folder:
            result = pipeline.minimize(*case_of(plan, cell, incident), listener, stop)
            folder.write(output_files(result))
    except TrimtonError as error:
        return replace(group, notes=(*group.notes, mask_line(f"It was not minimized. {error}")))
    notes = () if result.status is Status.MINIMIZED else ("No launch shows it alone, so its result has no script.",)
    return replace(group, folder=str(folder.path.relative_to(out)), notes=(*group.notes, *notes))


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise CannotRun(f"Cannot write to {path}: {error.strerror}.") from None
