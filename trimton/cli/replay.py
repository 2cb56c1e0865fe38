"""`trimton replay`."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from trimton.cli import flags
from trimton.diagnosis.names import describe, headline
from trimton.intake import read_case
from trimton.model.case import Case, Form, Hints, Part
from trimton.model.errors import BadInput, CannotRun
from trimton.model.options import Options
from trimton.model.result import Outcome
from trimton.model.trial import Run
from trimton.reduce.mlir.record import Record
from trimton.reduce.mlir.reproducer import Reproducer
from trimton.reduce.mlir.text import without_locations
from trimton.report.terminal import printable
from trimton.reproduce.module import is_expected, module_trial
from trimton.runner.confinement.trust import Trust
from trimton.runner.runner import Runner
from trimton.runner.surroundings import settle
from trimton.toolchains.named import named_builds

_EXIT_CODES = {Outcome.PASSES: 0, Outcome.SAME: 1, Outcome.OTHER: 125, Outcome.UNAVAILABLE: 125}
_A_DAY = 86_400  # one replay has no budget: only a step that hangs is stopped


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@flags.build
@flags.gpu
@flags.unconfined
def replay(file: Path, triton: str | None, gpu: str | None, unconfined: bool) -> None:
    """Run the MLIR reproducer or lit test in FILE through Triton's bindings, and print the compiler's output.

    Exits 0 where it passes, 1 on the failure that FILE records (on any, if it records none), and 125 otherwise.
    """
    triton, names = flags.chosen_builds(triton)
    case = read_case(file, Hints(triton, gpu))
    if case.form is not Form.MLIR:
        raise BadInput(f"{file.name} holds no MLIR module: give a reproducer.mlir, or a .ttir or .ttgir file.")
    options, builds = Options(budget=_A_DAY, unconfined=unconfined), named_builds(names)
    case = replace(case, environment=settle(case, options, builds))
    environment, say = case.environment, partial(click.echo, err=True)
    try:
        with Runner(environment.triton, (), options, say, trust=Trust(case.trusted), builds=builds) as runner:
            outcomes = [_replay(case, part, runner) for part in case.parts or [None]]
    except CannotRun as error:
        _say(environment.triton or "(none)", case, f"{Outcome.UNAVAILABLE} ({error})")
        outcomes = [Outcome.UNAVAILABLE]
    sys.exit(1 if Outcome.SAME in outcomes else max(_EXIT_CODES[outcome] for outcome in outcomes))


def _replay(whole: Case, part: Part | None, runner: Runner) -> Outcome:
    case = whole.narrowed(part) if part else whole
    run = runner.run(module_trial(case, print_result=True))
    outcome, reason = _judge(run, Reproducer.read(case.source).record, runner.release)
    if part and is_expected(run, part):
        outcome, reason = Outcome.PASSES, " (it is rejected, and the test expects an error)"
    output = run.output + (run.failure.output if run.failure else "")
    click.echo(printable(output), err=True, nl=False)
    if result := run.facts.final_module:
        click.echo(printable(without_locations(result)), nl=False)
    _say(runner.release, case, f"{outcome}{reason}" + (f", for {part.place}" if part else ""))
    return outcome


def _say(release: str, case: Case, verdict: str) -> None:
    click.echo(printable(f"Triton {release} on {case.environment.targets[0].name}: {verdict}"), err=True)


def _judge(run: Run, record: Record | None, release: str) -> tuple[Outcome, str]:
    if failure := run.failure:
        outcome = Outcome.SAME if not record or record.is_shown_by(failure, release) else Outcome.OTHER
        return outcome, f" ({describe(failure)}: {headline(failure)})"
    if run.facts.compiled:
        return Outcome.PASSES, ""
    return Outcome.UNAVAILABLE, f" ({run.trouble or 'the replay ended before the compiler did'})"
