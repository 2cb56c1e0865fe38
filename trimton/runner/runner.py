"""Where one run's trials are carried out: its toolchains, its probes, its clock and its count."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Self

from trimton.model.errors import CannotRun, TrimtonError
from trimton.model.options import Options
from trimton.model.targets import Target
from trimton.model.toolchain import Toolchain
from trimton.model.trial import REPLAY, Run, Trial
from trimton.model.trouble import Cause, Trouble
from trimton.runner.confinement.trust import Trust
from trimton.runner.probe import Probe
from trimton.runner.spare_probes import start_probe, warm_up_target
from trimton.toolchains.installed import PackageRules
from trimton.toolchains.named import NamedBuilds
from trimton.toolchains.provision import provide

POLL_SECONDS = 0.1
FRESH_AT_ONCE = 3  # at least: a confirmation's two runs, and its neighbour's

Use = tuple[bool, bool]  # of a probe: whether it is for replays, and whether it is real


class Interrupted(Exception):
    """The budget is spent, or the user has asked to stop."""


class Runner:
    def __init__(
        self,
        release: str | None,
        requirements: Sequence[str],
        options: Options,
        say: Callable[[str], None] = lambda _message: None,
        stop: threading.Event | None = None,
        *,
        packages: PackageRules = PackageRules(),  # noqa: B008 (it is frozen)
        trust: Trust = Trust(),  # noqa: B008 (it is frozen)
        builds: NamedBuilds = NamedBuilds(),  # noqa: B008 (it is frozen)
    ) -> None:
        self.builds = builds
        self.options = options
        self.trust = trust
        self.trials = 0
        self._wanted = release
        self._requirements = requirements
        self._packages = packages
        self._say = say
        self._stop = stop or threading.Event()
        self._resources = contextlib.ExitStack()
        self._toolchains: dict[str | None, Toolchain] = {}
        self._warm: dict[Use, Probe] = {}
        self._anticipated: list[tuple[Trial, Future[Run]]] = []
        self._bare: dict[tuple[object, ...], Probe] = {}

    def __enter__(self) -> Self:
        self.trust.check(self.options)
        self.release = self.toolchain(self._wanted).release
        # A first download is not the case's fault.
        self._deadline = self._end_of_budget = time.monotonic() + self.options.budget
        return self

    def __exit__(self, *_exception: object) -> None:
        self._resources.close()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def was_stopped(self) -> bool:
        return self._stop.is_set()

    @property
    def is_in_overtime(self) -> bool:
        return time.monotonic() >= self._end_of_budget

    @contextlib.contextmanager
    def budget_moved_by(self, seconds: float) -> Iterator[None]:
        """Gives a step that must not be lost some overtime or, if negative, keeps time back for later steps."""
        self._deadline += seconds
        try:
            yield
        finally:
            self._deadline -= seconds

    def toolchain(self, release: str | None) -> Toolchain:
        if release not in self._toolchains:
            source = self.builds.sources.get(release or "")
            provided = provide(
                release, self._requirements, source=source, rules=self._packages, say=self._say, stop=self._stop
            )
            self._toolchains[release] = self._resources.enter_context(provided)
        return self._toolchains[release]

    def submit(self, trial: Trial) -> Future[Run]:
        """Starts a trial, or queues it behind `jobs` others. A release that cannot be had is that trial's trouble."""
        self.check_time()
        self.trials += 1
        for position, (anticipated, started) in enumerate(self._anticipated):
            if anticipated == trial:
                del self._anticipated[position]
                return started
        try:
            return self._submit(trial)
        except TrimtonError as error:
            future: Future[Run] = Future()
            future.set_result(Run(trouble=Trouble.of(error)))
            return future

    def anticipate(self, trials: Iterable[Trial]) -> None:
        """Starts what will probably be submitted, on a core that would be idle. Only what is submitted counts."""
        writes_are_real = self.options.allow_write or self.options.unconfined
        for trial in trials if self.options.jobs > 1 else ():
            is_harmless = not trial.real and not (writes_are_real and trial.host_code)
            if is_harmless and all(trial != each for each, _ in self._anticipated):
                with contextlib.suppress(TrimtonError):
                    self._anticipated.append((trial, self._submit(trial)))

    def result(self, future: Future[Run]) -> Run:
        try:
            while not wait([future], POLL_SECONDS).done:
                self.check_time()
        except Interrupted:
            future.cancel()
            raise
        return _unless(Cause.DISK, future.result())

    def run(self, trial: Trial) -> Run:
        """Here and below, a run that a signal stopped ends the job: its caller would take it for one that passed."""
        return self.run_all([trial])[0]

    def follow(self, trial: Trial, tell: Callable[[object], None]) -> Run:
        """As `run`, and tells what the trial is doing."""
        future = self.submit(trial)
        for probe in self._warm.values():
            probe.activity = None
        with contextlib.suppress(Interrupted):
            while not wait([future], POLL_SECONDS).done:
                self.check_time()
                tell(next((probe.activity for probe in self._warm.values() if probe.activity), None))
        return self._results([future])[0]

    def run_all(self, trials: Iterable[Trial]) -> list[Run]:
        return self._results([self.submit(trial) for trial in trials])

    def run_fresh(self, trials: Sequence[Trial]) -> list[Run]:
        """Each in an interpreter of its own, which has never imported Triton."""
        width = max(FRESH_AT_ONCE, self.options.jobs)
        return [run for first in range(0, len(trials), width) for run in self._run_fresh(trials[first : first + width])]

    def _run_fresh(self, trials: Sequence[Trial]) -> list[Run]:
        toolchain = self.toolchain(self._wanted)
        self.check_time()
        self.trials += len(trials)
        # Importing torch is most of the cost. A warm probe's twin, and the one that other releases share, have done it.
        warm, bare, futures = dict(self._warm), dict(self._bare), []
        with contextlib.ExitStack() as stack:
            for trial in trials:
                if probe := warm.pop(_use(trial), None):
                    futures.append(probe.submit(trial, fresh=True))
                    continue
                if not (probe := bare.pop(_bare_key(_use(trial), toolchain), None)):
                    probe = start_probe(toolchain, self.options, self.trust, None, *_use(trial))
                    stack.callback(probe.close)
                futures.append(probe.submit(trial, _path(toolchain)))
            return self._results(futures)

    def start_ahead(self) -> None:
        """The first run leaves a core idle, on which the probe for confirmations and other releases can start."""
        if self.options.jobs > 1:
            self._bare_probe((False, False), self.toolchain(self._wanted))

    @property
    def start_up_seconds(self) -> float:
        return next((probe.start_up_seconds for probe in self._warm.values()), 0)

    def check_time(self) -> None:
        if self._stop.is_set() or self.seconds_left <= 0:
            raise Interrupted

    def _results(self, futures: Sequence[Future[Run]]) -> list[Run]:
        try:
            return [_unless(Cause.SIGNAL, self.result(future)) for future in futures]
        finally:
            for future in futures:
                future.cancel()

    def _submit(self, trial: Trial) -> Future[Run]:
        release = trial.release or self.release
        if trial.target.is_amd and release.startswith("2."):
            raise CannotRun(f"Triton {release} has no AMD backend. Its first release with one is 3.0.0.")
        use = _use(trial)
        if release == self.release:
            if use not in self._warm:
                self._warm[use] = self._start(self.toolchain(self._wanted), warm_up_target(trial.target), *use)
            return self._warm[use].submit(trial)
        # Another release gets only a few trials, so all share one import of torch and none is warmed up.
        toolchain = self.toolchain(release)
        return self._bare_probe(use, toolchain).submit(trial, _path(toolchain))

    def _bare_probe(self, use: Use, toolchain: Toolchain) -> Probe:
        if (key := _bare_key(use, toolchain)) not in self._bare:
            self._bare[key] = self._start(toolchain, None, *use)
        return self._bare[key]

    def _start(self, toolchain: Toolchain, warm: Target | None, replays: bool, real: bool) -> Probe:
        probe = start_probe(toolchain, self.options, self.trust, warm, replays, real)
        return self._resources.enter_context(contextlib.closing(probe))


def _unless(cause: Cause, run: Run) -> Run:
    if run.trouble and run.trouble.cause is cause:
        raise run.trouble.error()
    return run


def _use(trial: Trial) -> Use:
    return trial.action == REPLAY, trial.real


def _bare_key(use: Use, toolchain: Toolchain) -> tuple[object, ...]:
    return *use, toolchain.python, *toolchain.packages


def _path(toolchain: Toolchain) -> list[Path]:
    return [toolchain.triton] if toolchain.triton else []
