"""How the cost of a slow compiler step grows. It is measured where it is small, and extrapolated to where it hangs."""

import math
from dataclasses import dataclass, replace

from trimton.model.finding import Finding
from trimton.model.trial import SCRIPT_NAME, Position, Run, Trial
from trimton.problems.compiler.scales import Scale, repeated, scales_of
from trimton.reduce.python.program import Program
from trimton.runner.runner import Runner

SEARCH_SECONDS = 0.75  # that the start's slow step must take at the size for the search; less under a short limit
TELLING_SHARE = 1 / 12  # of the hang limit: a cost that says enough of those at larger sizes
NOISY_SECONDS = 0.25  # below which a ratio of two costs says little
ABNORMAL = 8  # times the cost at the smallest size
FLAT = 1.3  # a doubling that costs less than so many times as much is no growth
PATIENT_SECONDS = 5
MOST_DOUBLINGS = 2  # beyond the launch's own sizes


@dataclass(frozen=True)
class SmallSize:
    """At which the step is slow already, and quick to measure."""

    scale: Scale = Scale()  # noqa: RUF009 (it is frozen)
    halvings: int = 0
    seconds: float = 0  # that it takes there, at least
    most_halvings: int = 0  # with which the step was reached


@dataclass(frozen=True)
class Grown:
    program: Program
    repeats: int = 1
    doublings: int = 0  # of its scale; negative where a smaller size is enough


def watching(trial: Trial, step: Position | None, seconds: float) -> Trial:
    """It ends with that step, which is timed, and hangs after `seconds`."""
    return replace(trial, stop_after=step, details={**trial.details, "watch_seconds": seconds})


class Growth:
    def __init__(self, finding: Finding, base: Trial, runner: Runner) -> None:
        self._finding = finding
        self._base = base
        self._runner = runner
        self._limit = limit = runner.options.hang_seconds
        self._telling = max(limit * TELLING_SHARE, min(NOISY_SECONDS, limit / 2))
        self._runs: dict[tuple[str, float], Run] = {}
        # A program that had to take a fraction of a second, and takes this long, is taken to hang.
        self.patience = max(limit / 3, min(limit, PATIENT_SECONDS))

    def small_size(self, program: Program) -> SmallSize:
        """Without a scale where no number makes the step quick, or where it is slow only at the launch's own size."""
        return next(filter(None, (self._climb(program, scale) for scale in scales_of(program))), SmallSize())

    def _climb(self, program: Program, scale: Scale) -> SmallSize | None:
        halvings, goal, smallest = scale.most_halvings, min(SEARCH_SECONDS, self._limit / 4), None
        while halvings > 0:
            limit = min(self._limit, goal if smallest is None else 4 * goal)
            cost = self.cost(scale.applied(program, halvings), limit)
            if cost is not None and cost >= goal:
                return None if smallest is None else SmallSize(scale, halvings, min(cost, limit), smallest)
            if cost is not None and smallest is None:
                goal, smallest = max(goal, ABNORMAL * cost), halvings
            halvings -= 2 if halvings > 2 and (cost or 0) < goal / ABNORMAL else 1
        return None

    def grown(self, program: Program, small: SmallSize, seconds: float, most_repeats: int) -> Grown | None:
        """So that the step is expected to take `seconds`, and not far more: earlier steps grow too, and must end.

        It exceeds the launch's own sizes only where repeats are not enough.
        """
        halvings, cost, ratio = self._last_measured(program, small)
        if not cost or cost == math.inf:
            return Grown(program) if cost else None
        enough = math.ceil(math.log(seconds / cost, ratio)) - halvings if ratio > FLAT else 0
        first = min(0, max(-halvings, enough))
        for doublings in range(first, MOST_DOUBLINGS + 1 if ratio > FLAT else 1):
            expected = cost * ratio ** (halvings + doublings)
            repeats = self._repeats_for(program, small, halvings, seconds / expected, most_repeats)
            resized = Program.parse(small.scale.applied(program, -doublings), captured=True)
            if repeats and (found := repeated(resized, repeats)):
                return Grown(found, repeats, doublings)
        return None

    def _last_measured(self, program: Program, small: SmallSize) -> tuple[int, float | None, float]:
        """Its halvings, its cost, and what a doubling multiplies that by."""
        costs: list[float] = []
        for halvings in range(small.halvings + bool(small.halvings), -1, -1):
            if cost := self.cost(small.scale.applied(program, halvings), self.patience):
                costs.append(cost)
            if cost == math.inf or (cost and len(costs) > 1 and cost >= self._telling):
                break
        # Over two doublings, since a compiler's costs rise in uneven steps.
        last = costs[-3:]
        return halvings, cost, (last[-1] / last[0]) ** (1 / (len(last) - 1)) if len(last) > 1 else 1

    def _repeats_for(self, program: Program, small: SmallSize, halvings: int, factor: float, most: int) -> int | None:
        """That multiply the cost by `factor`."""
        if factor <= 1:
            return 1
        # At the size that was measured last, the first few repeats would cost as much as the hang.
        halvings, costs = min(small.halvings, halvings + 2), list[float]()
        for times in (1 << power for power in range((2 * most).bit_length())):
            unrolled = repeated(program, times)
            cost = unrolled and self.cost(small.scale.applied(unrolled, halvings), self.patience)
            if not cost or cost == math.inf:
                return times if cost else None
            costs.append(cost)
            wanted = factor * costs[0]
            if times > 1 and cost >= min(wanted, self._telling) and cost / costs[-2] > FLAT:
                needed = math.ceil(times * (wanted / cost) ** (1 / math.log2(cost / costs[-2])))
                return max(2, needed) if needed <= most else None
        return None

    def cost(self, script: str, limit: float) -> float | None:
        """The processor time of the slow step: infinite past `limit`, and None where it is not reached."""
        run = self.run(script, limit)
        return math.inf if self._finding.incident_in(run) else run.facts.watched_seconds if run.passed else None

    def run(self, script: str, limit: float) -> Run:
        if (script, limit) not in self._runs:
            trial = replace(self._base, files={SCRIPT_NAME: script.encode()}, types=True)
            self._runs[script, limit] = self._runner.run(watching(trial, self._finding.incident.position, limit))
        return self._runs[script, limit]
