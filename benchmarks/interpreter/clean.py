"""Programs that are taken to be right, in which the interpreter should find nothing."""

import ast
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpus import CASES, answers
from trimton.diagnosis.detections import deed, detected_failure
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.model.trial import Run, Trial
from trimton.runner import card_trials
from trimton.runner.runner import Runner

SCRIPT = Path(__file__).with_name("operations.py")
LIBRARIES = {"LIGER": ("liger-kernel==0.8.7",), "FLA": ("fla-core==0.6.2",), "INDUCTOR": ()}
# With this Triton, FLA refuses some operations on sm_90.
TARGET = {"LIGER": "sm_90", "FLA": "sm_80", "INDUCTOR": "sm_90"}
HEADER = "| Program | Finding | Launches, whole | Programs | Checks held | CPU, s | Remarks |\n" + "|---" * 7 + "|"


def mended(name: str) -> str:
    return (CASES / name / "repro.py").read_text().replace(*answers(name)["mend"])


def operations(table: str) -> list[str]:
    tree = ast.parse(SCRIPT.read_text())
    [found] = (each.value for each in tree.body if isinstance(each, ast.Assign) and ast.unparse(each.targets) == table)
    return [key.value for key in found.keys]


def runs(cases: list[str], only: list[str], jobs: int) -> Iterator[tuple[str, Run]]:
    options = Options(jobs=jobs, budget=7200, host_seconds=300)
    groups = {(): {name: Trial.of_script(mended(name), TARGETS["sm_90"]) for name in cases}}
    for table, requirements in LIBRARIES.items():
        groups[requirements] = groups.get(requirements, {}) | {
            name: Trial.of_script(SCRIPT.read_text(), TARGETS[TARGET[table]], switches={"OPERATION": name})
            for name in operations(table)
        }
    for requirements, trials in groups.items():
        if chosen := {name: trial for name, trial in trials.items() if name in only or not only}:
            with Runner("3.6.0", requirements, options) as runner:
                futures = [
                    runner.submit(card_trials.interpreted(each, options, fitting_kernels=None))
                    for each in chosen.values()
                ]
                yield from zip(chosen, map(runner.result, futures), strict=True)


def row(name: str, run: Run) -> str:
    seen, found = run.facts.coverage, detected_failure(run)
    remarks = [run.trouble, *run.gaps, not found and run.failure and run.failure.message]
    amounts = ["", "", ""]
    if seen:
        remarks += [seen.ended_by, seen.unknown_accesses and "some accesses unknown"]
        remarks += [seen.open_checks and f"{seen.open_checks} checks open"]
        remarks += [f"{kernel}: {reason}" for kernel, reason in seen.obstacles]
        remarks += [f"{kernel}: unused lanes of `{each.place.line}` {deed(each)}" for kernel, each in seen.stray_reads]
        remarks += [f"{kernel}: a race in `{race.place.line}`" for kernel, race in seen.races]
        amounts = [f"{seen.launches}, {seen.whole_launches}", f"{seen.executed_programs:,}", seen.held_checks]
    finding = f"{found.kind} in {found.kernel}: {found.message}" if found else "none"
    cells = (name, finding, *amounts, f"{run.cpu_seconds:.0f}", "; ".join(map(str, filter(None, remarks))))
    return f"| {' | '.join(' '.join(str(cell).split()) for cell in cells)} |"


def is_executed(run: Run) -> bool:
    """A run that shows nothing must not count as one without a finding."""
    return run.passed and not run.gaps and bool(run.facts.coverage and run.facts.coverage.executed_programs)
