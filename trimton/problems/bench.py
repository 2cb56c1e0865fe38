"""Runs variations of a failing script, and records what each showed."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import TypeVar

from trimton.model.answers import Place, answers
from trimton.model.change import Change
from trimton.model.observation import Code, Doubt, Purpose, Verdict
from trimton.model.progress import Step
from trimton.model.result import Outcome
from trimton.model.trial import Run, Trial
from trimton.problems.problem import Problem

# Of the run's limit for one compiler step. A row of trials that each hang in full would take the whole budget.
SHORT_SHARE = 1 / 6
SHORTEST_SECONDS = 2

Key = TypeVar("Key", bound=Change | str)  # what was changed; a release or a target is in the trial itself


class Bench:
    def __init__(self, problem: Problem, step: Step = Step.BISECT) -> None:
        self.problem = problem
        self.job = problem.job
        self.hangs = problem.hangs
        limit = self.job.options.hang_seconds
        self.short_seconds = min(limit, max(SHORTEST_SECONDS, limit * SHORT_SHARE))
        self._step = step
        self._doing = ""

    def start(self, doing: str) -> None:
        self._doing = doing
        self.job.announce(self._step, doing)

    def observe(self, purpose: Purpose, code: Code, trials: Mapping[Key, Trial]) -> dict[Key, Outcome]:
        """What passes is run again, as often as the failure may stay away by chance."""
        found: dict[Key, tuple[Verdict, int]] = {}
        open_trials = trials
        for number in range(1, self.problem.runs_to_pass(code) + 1):
            for (key, trial), run in zip(open_trials.items(), self.run_all(list(open_trials.values())), strict=True):
                found[key] = self.problem.classify(trial, run), number
            open_trials = {key: trials[key] for key in open_trials if found[key][0].outcome is Outcome.PASSES}
        for key, (verdict, runs) in found.items():
            tally = (int(verdict.outcome is Outcome.SAME), runs)
            self.job.observe(purpose, code, trials[key], verdict, None if isinstance(key, str) else key, tally)
        self.job.announce(self._step, self._doing)
        return {key: verdict.outcome for key, (verdict, _) in found.items()}

    def known(self, code: Code, trial: Trial) -> Outcome | None:
        """What it has shown already, for whatever purpose it was run."""
        answer = answers(self.job.evidence).get(
            Place(code, trial.release or self.job.runner.release, trial.target.name)
        )
        return answer.outcome if answer and answer.verdict.doubt is not Doubt.TOO_FEW_RUNS else None

    def outcomes(self, purpose: Purpose, code: Code, trials: Mapping[str, Trial]) -> dict[str, Outcome]:
        """Runs only what is not known."""
        known = {key: outcome for key, trial in trials.items() if (outcome := self.known(code, trial))}
        unknown = {key: trial for key, trial in trials.items() if key not in known}
        return known | (self.observe(purpose, code, unknown) if unknown else {})

    def anticipate(self, code: Code, trials: Iterable[Trial]) -> None:
        self.job.runner.anticipate(self._limited(trial) for trial in trials if not self.known(code, trial))

    def run_all(self, trials: Sequence[Trial]) -> list[Run]:
        futures: list[Future[Run]] = []
        try:
            futures.extend(self.job.runner.submit(self._limited(trial)) for trial in trials)
            return [self.job.runner.result(future) for future in futures]
        finally:
            for future in futures:
                future.cancel()

    def _limited(self, trial: Trial) -> Trial:
        return replace(trial, hang_seconds=self.short_seconds) if self.hangs else trial
