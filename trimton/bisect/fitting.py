"""The nearest configuration with which a kernel fits its memory. Each trial ends once that is allocated."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from trimton.bisect.failing_launch import FailingLaunch, is_in_library
from trimton.bisect.knobs import Knob
from trimton.bisect.nearest import nearest_together
from trimton.bisect.parameters import Steps, candidate_knobs, knobs_of, moved, shrink_together
from trimton.model.change import Configuration, Role
from trimton.problems.bench import Bench
from trimton.problems.compiler.script import at_allocation


@dataclass(frozen=True)
class Fits:
    """It was compiled no further, so this is no observation that it passes."""

    configuration: Configuration
    needs: Mapping[str, int]  # of each memory


def nearest_fit(launch: FailingLaunch, bench: Bench) -> Fits | None:
    """In the order of the workarounds: one step of anything before two, but a library's options before its blocks."""
    known: dict[Configuration, Fits | None] = {}

    def first_fit(moves: list[Steps]) -> Fits | None:
        width = bench.job.options.jobs
        for start in range(0, len(moves), width):
            batch = dict(moved(launch, each, bench) for each in moves[start : start + width])
            new = [each for each in batch if each not in known]
            runs = bench.run_all(
                [replace(batch[each], stop_after=at_allocation(bench.problem.failure)) for each in new]
            )
            for each, run in zip(new, runs, strict=True):
                known[each] = Fits(each, run.facts.fits_in) if run.facts.fits_in else None
            if found := next(filter(None, map(known.get, batch)), None):
                return found
        return None

    if is_in_library(launch.origin):  # to show a block harmless takes the interpreter far longer than these trials
        options = [knob for knob in candidate_knobs(launch, bench) if knob.role is Role.OPTION]
        if found := first_fit(list(_single_moves(options))):
            return found
    knobs = [knob for knob in knobs_of(launch, bench) if knob.role is not Role.PROBLEM]
    if found := first_fit(list(_single_moves(knobs))):
        return found
    knobs = shrink_together(knobs)

    def together(steps: tuple[int, ...]) -> Fits | None:
        return first_fit([dict(zip(knobs, steps, strict=True))]) if any(steps) else None

    nearest = nearest_together([len(knob.settings) for knob in knobs], lambda steps: bool(together(steps)))
    return together(nearest or ())


def _single_moves(knobs: list[Knob]) -> Iterator[Steps]:
    for step in range(1, max((len(knob.settings) for knob in knobs), default=0) + 1):
        yield from ({knob: step} for knob in knobs if step <= len(knob.settings))
