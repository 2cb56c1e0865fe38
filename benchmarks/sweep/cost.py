"""A cold sweep against the plain runs of its cells, one after another, divided by the cores."""

import contextlib
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.sweep.libraries import Cost, Library, compiled, measured, sweep
from trimton.intake import read_command
from trimton.model.case import Hints
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.pipeline import REPORTER
from trimton.runner.command.running import run_command
from trimton.runner.job import open_job

ALLOWANCE = 1.2


def plain_runs(library: Library, gpus: Sequence[str], release: str, project: Path) -> Cost:
    """`python -m pytest` on the simulated GPU, with no passes traced and no launch captured."""
    hints = Hints(release, gpus[0], requirements=(library.requirement,))
    case = read_command([sys.executable, "-m", "pytest", library.driver], hints)
    with (
        contextlib.chdir(project),
        open_job(case, Options(budget=3600), REPORTER, None, None) as job,
        measured() as cost,
    ):
        for target in map(TARGETS.__getitem__, gpus):
            plainly = Trial({}, "", target, details={"traced": False, "capture": False})
            with tempfile.TemporaryDirectory() as folder:
                if run_command(job.case, target, job.runner, Path(folder), 3600, lambda *_: None, plainly) != 0:
                    sys.exit(f"The plain run on {target.name} fails, so it compiles less than a sweep.")
    return cost


def compare(library: Library, gpus: Sequence[str], release: str, project: Path) -> bool:
    cores, plain = Options().jobs, plain_runs(library, gpus, release, project)
    (first, cold), (second, warm) = (sweep(library, project, gpus, [release], "--no-minimize") for _ in range(2))
    bound = ALLOWANCE * plain.wall / cores
    print(f"{library.requirement} with Triton {release} on {', '.join(gpus)}; {cores} cores\n")
    print("| Run | Compiled | Wall, s | Processor, s |\n|---|---|---|---|")
    print(f"| Plain runs, in turn | | {plain.wall:.1f} | {plain.processor:.1f} |")
    print(f"| Cold sweep | {compiled(first)} | {cold.wall:.1f} | {cold.processor:.1f} |")
    print(f"| Second sweep | {compiled(second)} | {warm.wall:.1f} | {warm.processor:.1f} |")
    print(f"\nThe bound for the cold sweep is {bound:.1f} s.")
    return cold.wall <= bound and compiled(first) > 0 and compiled(second) == 0
