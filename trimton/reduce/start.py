"""Chooses the one file that reduction starts from, and finds out how reliably it fails."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from trimton.finding import Finding
from trimton.oracle.failure import Kind
from trimton.oracle.lab import Lab
from trimton.oracle.trial import SCRIPT_NAME, Trial
from trimton.reduce.python.bundle import bundle
from trimton.reduce.python.program import Program

CRASH_SAMPLES = 6  # a crash depends on what happens to be in memory; other failures get one run until one is missed
FLAKY_SAMPLES = 12
EXPECTED_HITS = 4  # in a candidate's runs, of which two are needed: a true one is then missed one time in ten
MOST_REPEATS = 16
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


def choose_start(finding: Finding, lab: Lab) -> Start | None:
    for start in _options(finding):
        trial = replace(start.trial(start.program.text), types=True)
        runs = lab.run_all([trial] * (CRASH_SAMPLES if finding.failure.kind is Kind.SEGFAULT else 1))
        if any(run.passed for run in runs) and finding.failure.kind is not Kind.COMPILE_HANG:
            runs += lab.run_all([trial] * (FLAKY_SAMPLES - len(runs)))
        if hits := [run for run in runs if finding.incident_in(run)]:
            program = start.program.with_types(hits[0].types)
            return replace(start, program=program, hits=len(hits), runs=len(runs), seconds=hits[0].cpu_seconds)
    return None


def _options(finding: Finding) -> Iterator[Start]:
    """The launch alone; else the script with its modules joined in; else the script beside its other files."""
    original = finding.original
    alone = Trial({}, SCRIPT_NAME, finding.target, hang_seconds=original.hang_seconds)
    if launch := finding.incident.launch:
        yield Start(Program.parse(launch, captured=True), alone)
    yield Start(Program.parse(whole_script(original)), alone)
    if len(original.files) > 1:
        program = Program.parse(_self_running(original, original.files[original.entry].decode()))
        entry = str(PurePosixPath(original.entry).with_name(SCRIPT_NAME))
        yield Start(program, replace(alone, entry=entry), beside=original.files)


def whole_script(original: Trial) -> str:
    return _self_running(original, bundle(original.files, original.entry))


def _self_running(original: Trial, source: str) -> str:
    settings = "".join(f"import os\nos.environ[{name!r}] = {value!r}\n" for name, value in original.switches.items())
    return settings + source + (f"\nimport pytest\n{_RUNS_TESTS}\n" if original.action == "pytest" else "")


def spoils_test_runner(start: Program, candidate: Program) -> bool:
    """The tests fail before the rest of that line is reached, so no trial objects to an edit that breaks it."""
    return _RUNS_TESTS in start.text and "pytest.main" in candidate.text and _RUNS_TESTS not in candidate.text
