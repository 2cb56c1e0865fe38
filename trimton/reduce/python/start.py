"""Chooses the one file that reduction starts from, and finds out how reliably it fails."""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from trimton.model.failure import Kind
from trimton.model.finding import Finding
from trimton.model.trial import SCRIPT_NAME, Trial
from trimton.model.trouble import Trouble
from trimton.reduce.python.bundle import bundle
from trimton.reduce.python.effects.analysis import Effects
from trimton.reduce.python.program import Program
from trimton.runner.runner import Runner

CRASH_SAMPLES = 6  # a crash depends on what happens to be in memory; other failures get one run until one is missed
FLAKY_SAMPLES = 12
EXPECTED_HITS = 4  # in a candidate's runs, of which two are needed: a true one is then missed one time in ten
MOST_REPEATS = 16
_FUTURE = re.compile(r"^from __future__ import (?:\([^)]*\))?.*\n", re.MULTILINE)
_RUNS_TESTS = "raise SystemExit(pytest.main([__file__]))"


@dataclass(frozen=True)
class Start:
    program: Program
    base: Trial  # what a candidate is run as, once it is put in as the entry
    hits: int = 1
    runs: int = 1
    seconds: float = 0  # of processor time, for one run
    beside: Mapping[str, bytes] = field(default_factory=dict)  # the reporter's other files, where it needs them

    @property
    def repeats(self) -> int:
        return 1 if self.hits == self.runs else min(MOST_REPEATS, math.ceil(EXPECTED_HITS * self.runs / self.hits))

    def trial(self, source: str) -> Trial:
        return replace(self.base, files={**self.beside, self.base.entry: source.encode()})


def choose_start(finding: Finding, runner: Runner) -> tuple[Start | None, Trouble | None]:
    """The first that fails the same way. Without one, the trouble that kept the failure from showing, if any did."""
    trouble = None
    for start in _options(finding, runner.options.unconfined, has_home=runner.trust.home is not None):
        trial = replace(start.trial(start.program.text), types=True)
        runs = runner.run_all([trial] * (CRASH_SAMPLES if finding.failure.kind is Kind.SEGFAULT else 1))
        if any(run.passed for run in runs) and finding.failure.kind is not Kind.COMPILE_HANG:
            runs += runner.run_all([trial] * (FLAKY_SAMPLES - len(runs)))
        if hits := [run for run in runs if finding.incident_in(run)]:
            program = start.program.with_types(hits[0].types)
            return replace(start, program=program, hits=len(hits), runs=len(runs), seconds=hits[0].cpu_seconds), None
        # The last start is the nearest to the original. An earlier one may lack a file only because it stands alone.
        trouble = next((run.trouble for run in runs if run.trouble), None)
    return None, trouble


def _options(finding: Finding, kernels_only: bool, has_home: bool) -> Iterator[Start]:
    """The launch alone; else the script with its modules joined in; else the script beside its other files."""
    original = finding.original
    alone = Trial({}, SCRIPT_NAME, finding.target, hang_seconds=original.hang_seconds)
    if launch := finding.incident.launch:
        yield Start(Program.parse(launch, captured=True), replace(alone, host_code=False))
    if not kernels_only and (joined := whole_script(original)):
        yield Start(Program.parse(joined), alone)
    source = _self_running(original, original.files[original.entry].decode())
    if len(original.files) > 1 or (has_home and not kernels_only):
        program = Program.parse(source, kernels_only=kernels_only, suspects=_modules_with_effects(original))
        entry = str(PurePosixPath(original.entry).with_name(SCRIPT_NAME))
        yield Start(program, replace(alone, entry=entry), beside=original.files)
    elif kernels_only:
        yield Start(Program.parse(source, kernels_only=True), alone)


def whole_script(original: Trial) -> str | None:
    joined = bundle(original.files, original.entry)
    return joined and _self_running(original, joined)


def _self_running(original: Trial, source: str) -> str:
    settings = "".join(f"import os\nos.environ[{name!r}] = {value!r}\n" for name, value in original.switches.items())
    futures = [found.end() for found in _FUTURE.finditer(source)]  # nothing may come before these
    source = source[: max(futures, default=0)] + settings + source[max(futures, default=0) :]
    is_tests = original.details.get("runner", original.action) == "pytest"  # also where its kernels are executed
    return source + (f"\nimport pytest\n{_RUNS_TESTS}\n" if is_tests else "")


def _modules_with_effects(original: Trial) -> set[str]:
    """The guard sees only the script. If one of its modules has an effect, a call into any of them may reach it."""
    modules = {name: text for name, text in original.files.items() if name.endswith(".py") and name != original.entry}
    if not any(map(_has_effects, modules.values())):
        return set()
    return {part for name in modules for part in PurePosixPath(name).with_suffix("").parts}


def _has_effects(source: bytes) -> bool:
    try:
        return bool(Effects(ast.parse(source)).slices)
    except (SyntaxError, ValueError):  # then it cannot be imported either
        return False
