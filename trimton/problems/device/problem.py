"""A failure on the card, where a run passes only if the kernel ran."""

from collections.abc import Callable
from dataclasses import replace

from trimton.diagnosis.faults import fault_in, is_failed_check, sanitizer_refusal
from trimton.model.failure import Blame, Failure, Kind
from trimton.model.observation import PASSES, Code, Doubt, Verdict
from trimton.model.records import Draft, FirstRun
from trimton.model.result import Outcome
from trimton.model.trial import Run, Trial
from trimton.problems.compiler import verdicts
from trimton.problems.device.comparison import comparison_in
from trimton.problems.problem import Problem
from trimton.reduce.python.size import count_tokens
from trimton.reproduce.script import keep_original
from trimton.runner.job import Job

FLAKY_RUNS = 4


class DeviceProblem(Problem):
    def __init__(self, failure: Failure, failing: Trial, first: FirstRun, job: Job) -> None:
        super().__init__(failure, failing, job)
        self.first = first
        self._counts_outside_kernel = False
        self.is_flaky = first.is_flaky
        # With another block, a crash's one program has other work, and no longer meets the faulting data.
        self.varies_blocks = failure.kind is Kind.WRONG_RESULT

    def blame(self, culprit: Blame | None) -> None:
        self.diagnose(replace(self.failure, blame=culprit))

    def stand_for_command(self, launch: Trial) -> None:
        """The failing program takes the place of a command, which has no script to fall back on."""
        if self.job.case.command and Code.ORIGINAL not in self.job.evidence.drafts:
            keep_original(launch, self.job)
            self.original = self.minimized = launch
            given = self.job.evidence.drafts[Code.ORIGINAL]
            files = {name: content.decode() for name, content in launch.files.items()}
            self.job.evidence.drafts[Code.MINIMIZED] = self._unreduced = Draft(files, given.size)

    def count_outside_kernel(self, launch: str) -> None:
        """The size before is that of all the code behind the failure, also where its kernel is not in the script."""
        drafts, name = self.job.evidence.drafts, self.failure.kernel
        is_own = any(f"def {name}(".encode() in content for content in self.original.files.values())
        if self._unreduced and not (is_own or self.job.case.command or self._counts_outside_kernel):
            size, self._counts_outside_kernel = (self._unreduced.size or 0) + count_tokens(launch), True
            drafts[Code.ORIGINAL] = replace(drafts[Code.ORIGINAL], size=size)
            drafts[Code.MINIMIZED] = self._unreduced = replace(self._unreduced, size=size)

    def adopt(self, minimized: Trial) -> None:
        self.minimized = replace(minimized, traced=True)

    def adopt_launch(self, launch: str, trial_of: Callable[[str], Trial]) -> None:
        """`launch` is the failing program of the original launch, unreduced."""
        self.launch, self._launch_trial = launch, trial_of

    def launch_trial(self, source: str) -> Trial:
        return self._launch_trial(source)

    def runs_to_pass(self, code: Code) -> int:
        return max(super().runs_to_pass(code), FLAKY_RUNS if self.is_flaky else 1)

    def classify(self, trial: Trial, run: Run) -> Verdict:
        return classify(self.failure, trial, run)


def classify(expected: Failure, trial: Trial, run: Run) -> Verdict:
    if fault := fault_in(run):
        seen = fault.failure
        stands_in = seen.kind is Kind.SANITIZER and seen.kernel == expected.kernel  # for a crash that needs luck
        return Verdict(Outcome.SAME if stands_in or seen.signature == expected.signature else Outcome.OTHER, seen)
    if run.facts.difference or comparison_in(run).cause == "difference" or is_failed_check(run):
        return Verdict(Outcome.SAME if expected.kind is Kind.WRONG_RESULT else Outcome.OTHER)
    if run.incidents:
        return verdicts.classify(expected, run)
    return verdicts.unfinished(run) or _not_run(trial, run) or PASSES


def _not_run(trial: Trial, run: Run) -> Verdict | None:
    if trial.action == "sanitize":
        refusal = sanitizer_refusal(run)
        return Verdict.unavailable(Doubt.NO_SANITIZER, refusal) if refusal else None
    if trial.action == "rehearse":
        return None if run.facts.compared else Verdict.unavailable(Doubt.UNDEFINED)
    if "explain_result" in trial.details and comparison_in(run).cause == "unknown":
        return Verdict.unavailable(Doubt.NOT_INTERPRETED)
    return None if run.facts.launched else Verdict.unavailable(Doubt.NOT_LAUNCHED)
