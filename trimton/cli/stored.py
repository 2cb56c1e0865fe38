"""A result in an output folder, which can be run again on any build."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import click

from trimton.cli import flags
from trimton.intake import read_environment
from trimton.intake.limits import read_file
from trimton.intake.switches import find_switches
from trimton.intake.text import decode
from trimton.masking.results import masked_run
from trimton.model.answers import runs_to_pass
from trimton.model.case import Hints
from trimton.model.errors import BadInput
from trimton.model.failure import Failure, Kind
from trimton.model.observation import PASSES
from trimton.model.options import Options
from trimton.model.result import Cell, Executed, Result, Status
from trimton.model.targets import Target, target_named
from trimton.model.trial import SCRIPT_NAME, Trial
from trimton.problems.device.isolated import DATA_FILE
from trimton.problems.rerun import classify, trial_for
from trimton.reduce.mlir.reproducer import FILE_NAME, Reproducer
from trimton.report.claims.bisection import cell
from trimton.report.document import ResultDocument
from trimton.runner.confinement.trust import Trust
from trimton.runner.machine import local_gpus
from trimton.runner.runner import Runner
from trimton.toolchains.choice import choose_triton
from trimton.toolchains.named import named_builds

_A_DAY = 86_400
_HOW = {
    Executed.NONE: "nothing was executed",
    Executed.INTERPRETER: "in the interpreter",
    Executed.GPU: "on a real GPU",
}


@dataclass(frozen=True)
class StoredResult:
    result: Result
    failure: Failure
    trial: Trial
    requirements: tuple[str, ...]
    options: Options

    @classmethod
    def read(cls, folder: Path, gpu: str | None, requirements: Sequence[str], unconfined: bool) -> Self:
        result, failure = _read_result(folder)
        own = None if gpu else target_named(result.target or "")
        named = read_environment(Hints(None, None if own else gpu or result.target, "", tuple(requirements)))
        options = Options(budget=_A_DAY, hang_seconds=_hang_seconds(failure), unconfined=unconfined)
        trial = trial_for(_trial(folder, own or named.targets[0]), failure, result.executed, options)
        if trial.real:
            trial = replace(trial, target=local_gpus()[0].target)
        return cls(result, failure, trial, named.requirements, options)

    def run_on(self, triton: str | None) -> Cell:
        """In a fresh process. `triton` is as the option takes it, and None is the installed one."""
        version, names = flags.chosen_builds(triton)
        builds, trust = named_builds(names), Trust(self.result.trusted)
        release, say = choose_triton(read_environment(Hints(version)), builds).triton, partial(click.echo, err=True)
        runs = range(runs_to_pass(self.failure, self.result.confirmed, self.result.confirmation_runs))
        with Runner(release, self.requirements, self.options, say, trust=trust, builds=builds) as runner:
            seen = (masked_run(self.trial, *runner.run_fresh([self.trial])) for _ in runs)
            verdicts = (classify(self.failure, self.trial, run) for run in seen)
            return cell(runner.release, next((each for each in verdicts if each != PASSES), PASSES))

    def describe(self, seen: Cell) -> str:
        detail = seen.message or _HOW[self.result.executed]
        return f"Triton {seen.value} on {self.trial.target.name}: {seen.outcome} ({detail})"


def _read_result(folder: Path) -> tuple[Result, Failure]:
    path = folder / "result.json"
    try:
        result = ResultDocument.read(json.loads(_text(path))).to_result({})
    except ValueError:
        raise BadInput(f"{path} is not a result of `trimton minimize`.") from None
    if result.status is not Status.MINIMIZED or not result.failure:
        raise BadInput(f"{path} holds no reproduced failure to check: its status is {result.status}.")
    return result, result.failure


def _trial(folder: Path, target: Target) -> Trial:
    if (folder / FILE_NAME).exists() and not (folder / SCRIPT_NAME).exists():
        text = _text(folder / FILE_NAME)
        return Reproducer.read(text).trial(target, find_switches(text))
    script = Trial.of_script(_text(folder / SCRIPT_NAME), target)
    data = {DATA_FILE: read_file(folder / DATA_FILE)} if (folder / DATA_FILE).exists() else {}
    return replace(script, files={**script.files, **data})


def _hang_seconds(failure: Failure) -> float:
    """The limit that the result was found under."""
    found = failure.kind is Kind.COMPILE_HANG and re.search(r"did not finish in (\d+(?:\.\d+)?) s", failure.message)
    return float(found[1]) if found else Options.hang_seconds


def _text(path: Path) -> str:
    return decode(path.name, read_file(path))
