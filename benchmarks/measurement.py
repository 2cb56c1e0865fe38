"""One case's size, cost and correctness, and the figures over many."""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import runs
from benchmarks.corpus import Sample
from benchmarks.runs import Plain, Run
from trimton.model.result import Stage

COLUMNS = (
    *("Case", "Tokens", "Reference", "Ratio", "Trials", "Seconds", "Plain run, s", "Plain runs", "Peak, MB"),
    *("Confirmed", "Control", "Faults"),
)


@dataclass(frozen=True)
class Measurement:
    sample: Sample
    plain: Plain
    run: Run
    faults: tuple[str, ...]

    @property
    def size_ratio(self) -> float | None:
        return self.run.tokens / self.sample.reference_tokens if self.sample.reference_tokens else None

    @property
    def plain_runs(self) -> float:
        return self.run.seconds / self.plain.seconds

    @property
    def control(self) -> str | None:
        return self.run.result["confirmation"]["control"]

    def cells(self) -> tuple[object, ...]:
        run, confirmation = self.run, self.run.result["confirmation"]
        return (
            self.sample.name,
            f"{run.result['size']['before']} → {run.tokens}",
            self.sample.reference_tokens or "",
            f"{self.size_ratio:.2f}" if self.size_ratio else "",
            run.trials,
            *(f"{value:.1f}" for value in (run.seconds, self.plain.seconds, self.plain_runs)),
            f"{run.peak_bytes / 1e6:.0f}",
            f"{confirmation['same']}/{confirmation['runs']}",
            self.control or "none",
            ", ".join(self.faults) or "none",
        )


def measure(sample: Sample, out: Path, flags: Sequence[str]) -> Measurement:
    plain = runs.time_plain(sample)
    run = runs.minimize(sample, out / sample.name, [*runs.REDUCTION_ONLY, *flags])
    return Measurement(sample, plain, run, tuple(_faults(sample, run)))


def _faults(sample: Sample, run: Run) -> Iterator[str]:
    if (kind := run.result["failure"]["kind"]) != sample.kind:
        yield f"kind is {kind}"
    again = runs.run_minimized(sample, run)
    if not again.failure or again.failure.kind != sample.kind:
        yield "minimized.py does not fail so"
    elif not re.search(sample.match, f"{again.output}\n{again.failure.message}"):
        yield "output does not match"
    if not run.result["confirmation"]["same"]:
        yield "not confirmed"
    if not run.result["stats"]["finished"]:
        yield "out of budget"


def summary(measurements: Sequence[Measurement]) -> Iterator[str]:
    if not (judged := [each for each in measurements if each.size_ratio]):
        return
    sizes, times = [each.size_ratio for each in judged], [each.plain_runs for each in judged]
    yield f"Over the {len(judged)} cases with a reference:"
    yield f"- size: geometric mean {statistics.geometric_mean(sizes):.2f} times the reference, at most {max(sizes):.2f}"
    yield f"- trials: median {statistics.median(each.run.trials for each in judged):.0f}"
    yield f"- wall time: median {statistics.median(times):.1f} plain runs, at most {max(times):.1f}"
    stages = [each.run.result["stats"]["stages"] for each in judged]
    medians = (f"{name} {statistics.median(each.get(name, 0) for each in stages):.1f}" for name in Stage)
    yield f"- median seconds: {statistics.median(each.run.seconds for each in judged):.1f} in all; {', '.join(medians)}"
    yield f"- {sum(not each.faults for each in judged)} without a fault"
    yield f"- {sum(bool(each.control) for each in judged)} with a control"
