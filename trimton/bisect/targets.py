"""The row of targets."""

from collections.abc import Iterable
from dataclasses import replace

from trimton.model.observation import Code, Purpose
from trimton.model.result import Outcome
from trimton.model.targets import TARGETS
from trimton.problems.bench import Bench

# Turing, Ampere, Ada, Hopper and the two Blackwells; CDNA 2 to 4; RDNA 3 and 4.
GENERATIONS = (
    "sm_75",
    "sm_80",
    "sm_89",
    "sm_90",
    "sm_100",
    "sm_120",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1100",
    "gfx1201",
)
# The commonest cards. The original, which costs far more to compile, is run on the rest only if it surprises here.
COMMON = ("sm_80", "sm_90", "gfx942")


def vary_target(bench: Bench) -> None:
    """The original too: another target may fail on what reduction cut."""
    bench.start("Trying other targets")
    problem = bench.problem
    named = {target.name: target for target in problem.job.case.environment.targets}

    def row(code: Code, names: Iterable[str]) -> dict[str, Outcome]:
        trial = problem.original if code is Code.ORIGINAL else problem.minimized
        moved = {name: replace(trial, target=(TARGETS | named)[name]) for name in names if name != trial.target.name}
        return bench.outcomes(Purpose.TARGET, code, moved)

    minimized = row(Code.MINIMIZED, (*(COMMON if bench.hangs else GENERATIONS), *named))
    possible = [name for name, outcome in minimized.items() if outcome is not Outcome.UNAVAILABLE]
    original = row(Code.ORIGINAL, (name for name in possible if name in COMMON or name in named))
    if any(outcome not in (minimized[name], Outcome.UNAVAILABLE) for name, outcome in original.items()):
        row(Code.ORIGINAL, possible)
