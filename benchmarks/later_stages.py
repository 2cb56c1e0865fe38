"""What MLIR reduction and bisection cost, and how small the reproducer is."""

import re
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import runs
from benchmarks.measurement import Measurement
from trimton.model.progress import Step
from trimton.reduce.mlir.reproducer import FILE_NAME, Reproducer

COLUMNS = ("Case", "MLIR, s", "Bisection, s", "Plain runs", "Added", "Operations", "Passes", "Replays", "Faults")
SAME_FAILURE = 1  # as `trimton replay` exits
_OPERATION = re.compile(r'^\s*(?:%[^=\n]* = )?"?(?!builtin\.module)[a-z_]+\.[a-z_]', re.MULTILINE)


@dataclass(frozen=True)
class Replay:
    operations: int
    passes: int
    same: bool


@dataclass(frozen=True)
class Stages:
    name: str
    mlir_seconds: float
    bisect_seconds: float
    plain_runs: float
    added: float  # plain runs over the run without them, so also the controls on other releases
    replay: Replay | None  # None where there is no module
    fails_in_a_pass: bool  # on Triton 3
    faults: tuple[str, ...]

    def cells(self) -> tuple[object, ...]:
        times = (f"{value:.1f}" for value in (self.mlir_seconds, self.bisect_seconds, self.plain_runs, self.added))
        replay = self.replay
        module = (replay.operations, replay.passes, "yes" if replay.same else "no") if replay else ("", "", "")
        return (self.name, *times, *module, ", ".join(self.faults) or "none")


def measure(reduced: Measurement, out: Path, flags: Sequence[str]) -> Stages:
    sample = reduced.sample
    run = runs.minimize(sample, out / f"{sample.name}-full", flags)
    bisect_start = run.step_starts.get(Step.BISECT, run.seconds)
    mlir_start = run.step_starts.get(Step.MLIR, bisect_start)
    replay = _replay(run.folder / FILE_NAME) if sample.kind != "compile_hang" else None
    in_a_pass = bool(run.result["failure"]["pass"]) and not sample.triton.startswith("2.")
    faults = {
        "out of budget": not run.result["stats"]["finished"],
        "no reproducer": in_a_pass and sample.kind != "compile_hang" and not replay,
        "does not replay": in_a_pass and replay and not replay.same,
    }
    times = (bisect_start - mlir_start, run.seconds - bisect_start, (run.seconds - mlir_start) / reduced.plain.seconds)
    added = (run.seconds - reduced.run.seconds) / reduced.plain.seconds
    return Stages(
        sample.name, *times, added, replay, in_a_pass, tuple(fault for fault, found in faults.items() if found)
    )


def _replay(path: Path) -> Replay | None:
    if not path.exists():
        return None
    reproducer = Reproducer.read(path.read_text())
    status = subprocess.run([*runs.TRIMTON, "replay", path], capture_output=True, check=False).returncode
    return Replay(len(_OPERATION.findall(reproducer.module)), len(reproducer.passes), status == SAME_FAILURE)


def summary(measured: Sequence[Stages]) -> Iterator[str]:
    if measured:
        median = statistics.median(each.plain_runs for each in measured)
        yield f"MLIR and bisection together, over {len(measured)} cases: median {median:.1f} plain runs"
        yield f"With their controls they add a median of {statistics.median(each.added for each in measured):.1f}"
    if replays := [each.replay for each in measured if each.fails_in_a_pass and each.replay]:
        yield f"Over the {len(replays)} reproducers of a failure in a pass on Triton 3:"
        yield f"- operations: median {statistics.median(replay.operations for replay in replays):g}"
        yield f"- {sum(replay.same and replay.passes == 1 for replay in replays)} replay the failure with one pass"
