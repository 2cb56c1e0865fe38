"""`trimton replay`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

import click

from trimton.cli import flags
from trimton.diagnosis.names import describe, headline
from trimton.intake import read_case
from trimton.model.case import Case, Form, Hints, Part
from trimton.model.errors import BadInput, CannotRun
from trimton.model.failure import Kind
from trimton.model.options import Options
from trimton.model.result import Outcome
from trimton.model.trial import Run
from trimton.reduce.mlir.record import Record
from trimton.reduce.mlir.reproducer import Reproducer
from trimton.reduce.mlir.text import without_locations
from trimton.report.terminal import printable
from trimton.reproduce.module import is_expected, module_trial
from trimton.reproduce.triton_opt import replay_with
from trimton.runner.confinement.trust import Trust
from trimton.runner.runner import Runner
from trimton.runner.surroundings import settle
from trimton.toolchains.named import named_builds

_EXIT_CODES = {Outcome.PASSES: 0, Outcome.SAME: 1, Outcome.OTHER: 125, Outcome.UNAVAILABLE: 125}
_A_DAY = 86_400  # one replay has no budget: only a step that hangs is stopped


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@flags.build
@flags.triton_opt
@flags.gpu
@flags.unconfined
def replay(file: Path, triton: str | None, triton_opt: Path | None, gpu: str | None, unconfined: bool) -> None:
    """Run the MLIR reproducer or lit test in FILE through Triton's bindings, and print the compiler's output.

    Exits 0 where it passes, 1 on the failure that FILE records (on any, if it records none), and 125 otherwise.
    """
    if triton and triton_opt:
        raise click.UsageError("--triton-opt is a build of its own: leave out --triton.")
    triton, names = flags.chosen_builds(triton)
    case = read_case(file, Hints(triton, gpu))
    if case.form is not Form.MLIR:
        raise BadInput(f"{file.name} holds no MLIR module: give a reproducer.mlir, or a .ttir or .ttgir file.")
    options, builds = Options(budget=_A_DAY, unconfined=unconfined), named_builds(names)
    if triton_opt:
        Trust(case.trusted).check(options)
        _exit([_replay_with(triton_opt, case, part, options) for part in case.parts or [None]])
    case = replace(case, environment=settle(case, options, builds))
    environment, say = case.environment, partial(click.echo, err=True)
    try:
        with Runner(environment.triton, (), options, say, trust=Trust(case.trusted), builds=builds) as runner:
            outcomes = [_replay(case, part, runner) for part in case.parts or [None]]
    except CannotRun as error:
        _say(environment.triton or "(none)", case, f"{Outcome.UNAVAILABLE} ({error})")
        outcomes = [Outcome.UNAVAILABLE]
    _exit(outcomes)


def _exit(outcomes: Sequence[Outcome]) -> NoReturn:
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


def _replay_with(tool: Path, whole: Case, part: Part | None, options: Options) -> Outcome:
    case = whole.narrowed(part) if part else whole
    seen = replay_with(tool, case.source, options, case.environment.switches)
    outcome, failure = seen.verdict.outcome, seen.verdict.failure
    reason = f"{describe(failure)}: {headline(failure)}" if failure else seen.verdict.detail
    if part and part.expects_error and failure and failure.kind is Kind.PASS_FAILURE:
        outcome, reason = Outcome.PASSES, "it is rejected, and the test expects an error"
    click.echo(printable(seen.output), err=True, nl=False)
    click.echo(printable(seen.module), nl=False)
    verdict = f"{tool.name}: {outcome}" + (f" ({reason})" if reason else "") + (f", for {part.place}" if part else "")
    click.echo(printable(verdict), err=True)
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
