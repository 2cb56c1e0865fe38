"""Runs the program once for each cell, several cells at a time."""

import contextlib
import math
import os
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from trimton.model.case import Case
from trimton.model.errors import CannotRun
from trimton.model.options import Options
from trimton.model.progress import Listener, Progress, Step
from trimton.model.targets import Target
from trimton.model.trouble import Trouble
from trimton.pipeline import REPORTER
from trimton.probe.sweep.records import COMPILED, WIDTH, Settings
from trimton.reproduce.news import ACTIVITY_CHARACTERS, QUIET_SECONDS
from trimton.runner.command.running import run_command
from trimton.runner.confinement.trust import Trust
from trimton.runner.job import Job, open_job
from trimton.runner.runner import Interrupted
from trimton.sweep.cache import Cache, salt_for
from trimton.sweep.document import Gap
from trimton.sweep.matrix import Release
from trimton.sweep.observing import Seen, read_cell
from trimton.sweep.support import Support
from trimton.sweep.wording import one_line

STOPPED = "The sweep was stopped before this cell had ended."


@dataclass(frozen=True)
class Plan:
    case: Case  # a command
    cells: Sequence[tuple[Release, Target]]
    options: Options
    first_config: bool = False
    cell_seconds: float = 3600

    def case_for(self, release: Release, target: Target) -> Case:
        return replace(self.case, environment=replace(self.case.environment, triton=release.label, targets=(target,)))

    def options_for(self, release: Release) -> Options:
        return replace(self.options, builds=release.builds, use_gpu=False)


@dataclass(frozen=True)
class Ran:
    release: Release
    label: str
    target: Target
    seen: Seen


def run_cells(plan: Plan, listener: Listener, stop: threading.Event) -> list[Ran]:
    Trust().check(plan.options)
    cells = _Cells(plan, listener, stop)
    with contextlib.ExitStack() as jobs, ThreadPoolExecutor(plan.options.jobs) as pool:
        opened: dict[Release, Job | CannotRun] = {}
        futures = []
        try:
            for release, target in plan.cells:  # a release is fetched while the earlier ones' cells run
                if release not in opened:
                    opened[release] = cells.open(release, target, jobs)
                futures.append(pool.submit(cells.run, release, target, opened[release]))
            ran = [future.result() for future in futures]
        except BaseException as error:
            stop.set()
            if isinstance(error, OSError):
                raise Trouble.of(error).error() from None
            raise
    cells.cache.evict()
    return ran


class _Cells:
    def __init__(self, plan: Plan, listener: Listener, stop: threading.Event) -> None:
        self.cache = Cache(Path.cwd())
        self._plan = plan
        self._listener = listener
        self._stop = stop
        self._lock = threading.Lock()
        self._runners = threading.Lock()  # cells share them, and they take one caller at a time
        self._ended = 0
        self._started = self._quiet_until = time.monotonic()

    def open(self, release: Release, target: Target, jobs: contextlib.ExitStack) -> Job | CannotRun:
        case, options = self._plan.case_for(release, target), self._plan.options_for(release)
        try:
            return jobs.enter_context(
                open_job(case, replace(options, budget=math.inf), REPORTER, self._listener, self._stop)
            )
        except CannotRun as error:
            return error

    def run(self, release: Release, target: Target, job: Job | CannotRun) -> Ran:
        started, label = (
            time.monotonic(),
            job.runner.release if isinstance(job, Job) else release.label or release.asked,
        )
        if self._stop.is_set():
            seen = Seen(gaps=[Gap(STOPPED)])
        elif isinstance(job, CannotRun):
            seen = Seen(gaps=[Gap(str(job))])
        else:
            seen = self._observe_if_supported(target, job)
        with self._lock:
            self._ended += 1
        return Ran(release, label, target, replace(seen, seconds=time.monotonic() - started))

    def _observe_if_supported(self, target: Target, job: Job) -> Seen:
        salt = salt_for(job.runner.toolchain(job.case.environment.triton), target, self._plan.options)
        support = Support(target, job.runner, self.cache, salt)
        if not (lack := support.known_lack()):
            seen = self._observe(target, job, salt)
            with self._runners, contextlib.suppress(Interrupted, CannotRun):
                lack = support.lack_behind(seen)
        return Seen(gaps=[Gap(lack)]) if lack else seen

    def _observe(self, target: Target, job: Job, salt: str) -> Seen:
        plan, runner, status = self._plan, job.runner, None
        settings = Settings(str(self.cache.folder), salt, plan.first_config)
        with tempfile.TemporaryDirectory(prefix="trimton-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve()
            (folder / COMPILED).mkdir()
            with (folder / WIDTH).open("wb", buffering=0) as width, contextlib.suppress(Interrupted):
                tell = self._teller(f"{target.name}, Triton {runner.release}", width.fileno())
                status = run_command(job.case, target, runner, folder, plan.cell_seconds, tell, sweep=settings)
            seen = read_cell(folder, status, self.cache, plan.options)
        if status is None:
            test = next((name for name, state in seen.tests.items() if state == "started"), None)
            late = f"The program was stopped before it had ended. It may take {plan.cell_seconds:g} s: see --timeout."
            seen.gaps.append(Gap(STOPPED if self._stop.is_set() else late, test))
        return seen

    def _teller(self, name: str, width: int) -> Callable[[object, str], None]:
        def tell(activity: object, output: str) -> None:
            total, cores, now = len(self._plan.cells), self._plan.options.jobs, time.monotonic()
            # The last cells get the cores that the others have left.
            os.pwrite(width, b"%8d" % math.ceil(cores / min(cores, total - self._ended)), 0)
            with self._lock:
                if output or now >= self._quiet_until:
                    self._quiet_until = now + QUIET_SECONDS
                    doing = str(activity or "starting")[:ACTIVITY_CHARACTERS].encode(errors="replace").decode()
                    message = f"{self._ended} of {total} cells done. {name}: {one_line(doing)}"
                    self._listener(Progress(Step.REPRODUCE, message, 0, now - self._started, None, output=output))

        return tell
