"""One case as every stage sees it: where to run trials, where to write down what they showed, and whom to tell."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from trimton.model.case import Case
from trimton.model.change import Change
from trimton.model.evidence import Evidence
from trimton.model.failure import Failure
from trimton.model.observation import NOT_SHOWN, SAME, Code, Observation, Purpose, Verdict
from trimton.model.options import Options
from trimton.model.progress import Listener, Progress, Step
from trimton.model.records import Omission, Reason, Searched
from trimton.model.result import Outcome, Result
from trimton.model.trial import INTERPRET, Trial
from trimton.runner.confinement.trust import Trust
from trimton.runner.own_packages import settle_packages
from trimton.runner.runner import Runner
from trimton.runner.stage_clock import StageClock
from trimton.runner.surroundings import settle
from trimton.toolchains.named import named_builds
from trimton.toolchains.prefetch import Prefetcher


@dataclass(frozen=True)
class Reporter:
    """Handed in, so that no stage depends on how things are put."""

    claims: Callable[[Evidence], Result]
    caption: Callable[[Evidence, Failure, Sequence[object]], list[str]]  # for the comment that opens a script


class Job:
    def __init__(self, case: Case, runner: Runner, reporter: Reporter, listener: Listener | None = None) -> None:
        self.case = case
        self.runner = runner
        self.options = runner.options
        self.evidence = Evidence(case)
        self.prefetcher = Prefetcher()
        self._reporter = reporter
        self._listener = listener
        self.clock = StageClock()
        self._started = time.monotonic()

    def observe(
        self,
        purpose: Purpose,
        code: Code,
        trial: Trial,
        verdict: Verdict,
        change: Change | None = None,
        tally: tuple[int, int] | None = None,
    ) -> Observation:
        """`tally` is how many runs showed the failure, and of how many."""
        place = (trial.release or self.runner.release, trial.target.name, trial.real)
        same, runs = tally or (int(verdict.outcome is Outcome.SAME), 1)
        number = len(self.evidence.all(Observation))
        observation = Observation(number, purpose, code, *place, verdict, change, same, runs)
        self.evidence.add(observation := replace(observation, is_interpreted=trial.action == INTERPRET))
        return observation

    def count(self, purpose: Purpose, code: Code, trial: Trial, same: int, runs: int) -> Observation:
        """Of runs in the failure's own setting, where a miss shows nothing."""
        return self.observe(purpose, code, trial, SAME if same else NOT_SHOWN, tally=(same, runs))

    def omit(self, reason: Reason, detail: object = "") -> None:
        self.evidence.add(Omission(reason, str(detail)))

    def caption(self, failure: Failure, findings: Sequence[object] = ()) -> list[str]:
        return self._reporter.caption(self.evidence, failure, findings)

    def result(self) -> Result:
        self.evidence.trials, self.evidence.seconds = self.runner.trials, time.monotonic() - self._started
        self.evidence.stages = self.clock.seconds(self.runner.start_up_seconds)
        return self._reporter.claims(self.evidence)

    def announce(self, step: Step, message: str, output: str = "") -> None:
        self.clock.follow(step)
        if self._listener:
            result, searches = self.result(), tuple(self.evidence.all(Searched))
            best = result if result.failure and not self.evidence.is_behind_earlier_run else None
            self._listener(Progress(step, message, result.trials, result.seconds, best, searches, output))


@contextlib.contextmanager
def open_job(
    case: Case, options: Options, reporter: Reporter, listener: Listener | None, stop: threading.Event | None
) -> Iterator[Job]:
    trust = Trust(case.trusted, case.files, case.home)
    trust.check(options)  # settling may run the command's Python
    builds = named_builds(options.builds)
    case, packages = settle_packages(replace(case, environment=settle(case, options, builds)))
    wanted = case.environment

    def say(message: str) -> None:
        job.announce(Step.FETCH, message)

    runner = Runner(
        wanted.triton, wanted.requirements, options, say, stop, packages=packages, trust=trust, builds=builds
    )
    job = Job(case, runner, reporter, listener)
    with runner, contextlib.closing(job.prefetcher):
        yield job
