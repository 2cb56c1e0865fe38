"""A failure of some kind, as the pipeline and bisection see it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from trimton.model.answers import runs_needed
from trimton.model.case import Form
from trimton.model.change import Config
from trimton.model.failure import Blame, Failure, Kind
from trimton.model.observation import SAME, Code, Observation, Purpose, Verdict
from trimton.model.progress import Step
from trimton.model.records import Diagnosis, Draft, GeneratedCode, Reason, Vanished
from trimton.model.result import Outcome
from trimton.model.trial import INTERPRET, SCRIPT_NAME, Incident, Run, Trial
from trimton.probe.launches import Origin
from trimton.reduce.driver import overtime
from trimton.reduce.reduction import CONFIRMATIONS, Reduction
from trimton.reproduce.script import ORIGINAL_NAME
from trimton.runner.job import Job

STAGE_PATIENCE = 4
FURTHER_CONFIRMATIONS = 4  # of an original that stays away at first


class Problem(ABC):
    is_bisected = True
    varies_blocks = True

    def __init__(
        self,
        failure: Failure,
        original: Trial,
        job: Job,
        others: tuple[Failure, ...] = (),
        incident: Incident | None = None,
    ) -> None:
        """Records the diagnosis. Until something is reduced, the original is the result."""
        self.original = original  # as it fails
        self.minimized = original
        self.launch: str | None = None  # the failing launch as a standalone script, seen to fail the same way
        self.displaced: Draft | None = None  # the reduced result, where the smaller input has taken its place
        self.job = job
        self._incident = incident or Incident(failure)
        self.diagnose(failure, others)
        job.observe(Purpose.FIRST, Code.ORIGINAL, original, SAME)
        if given := job.evidence.drafts.get(Code.ORIGINAL):
            files = {SCRIPT_NAME: given.files[ORIGINAL_NAME]} if given.files else {original.entry: job.case.source}
            job.evidence.drafts[Code.MINIMIZED] = Draft(files, given.size)
        self._unreduced = job.evidence.drafts.get(Code.MINIMIZED)

    def diagnose(self, failure: Failure, others: tuple[Failure, ...] = ()) -> None:
        self.failure, self.others = failure, others
        found = Diagnosis(failure, others, self.original.real, self._incident.origin, self._incident.was_caught)
        self.job.evidence.add(replace(found, is_interpreted=self.original.action == INTERPRET))

    @property
    def origin(self) -> Origin | None:
        return self._incident.origin

    @property
    def configs(self) -> tuple[Config, ...]:
        return self._incident.configs

    def isolate_launch(self) -> bool:
        """Sets `launch` before any reduction has, if that can be done."""
        return False

    def locate(self, origin: Origin) -> None:
        self._incident = replace(self._incident, origin=origin)
        self.diagnose(self.failure, self.others)

    @abstractmethod
    def reductions(self) -> Iterator[Reduction[Any, Any]]:
        """Each is driven to its end before the next is asked for. Where there is none, it records why."""

    @abstractmethod
    def classify(self, trial: Trial, run: Run) -> Verdict:
        """The same failure, at the strength that holds across releases and targets."""

    def confirm(self) -> bool:
        """Where no reduced result was confirmed, the original must be. If it is not, the diagnosis is taken back."""
        evidence = self.job.evidence
        if not (evidence.failure and (draft := evidence.drafts.get(Code.MINIMIZED))):
            return False
        if draft.confirmation and draft.confirmation.same:
            return True
        seen, verdicts = self._confirm_original()
        if seen.same:
            self.minimized = self.original
            evidence.drafts[Code.MINIMIZED] = replace(self._unreduced or draft, confirmation=seen)
        else:
            self.take_back()
            evidence.add(Vanished(self.failure, seen, next((each.failure for each in verdicts if each.failure), None)))
        return bool(seen.same)

    @property
    def stands_alone(self) -> bool:
        """The input, or the launch that stands for a command, is one file that fails when it is run."""
        case = self.job.case
        if case.form is Form.MLIR:
            return bool(self.original.details["passes"])
        is_one_file = case.form is not Form.PYTEST and len(self.original.files) == 1
        return (bool(case.command) or is_one_file) and not self.job.evidence.last(GeneratedCode)

    def is_outgrown_by(self, size: int | None) -> bool:
        """The input's size includes its kernel's, also where a library holds that."""
        given = self.job.evidence.drafts.get(Code.ORIGINAL)
        return bool(given and given.size and size and size > given.size)

    def smaller_than(self, draft: Draft) -> Draft | None:
        return self._unreduced if self.stands_alone and self.is_outgrown_by(draft.size) else None

    def confirmed_in_place_of(self, draft: Draft) -> Draft | None:
        if not (original := self.smaller_than(draft)):
            if self.is_outgrown_by(draft.size):
                self.job.omit(Reason.INPUT_NOT_STANDALONE)
            return None
        seen, _ = self._confirm_original()
        self.job.omit(Reason.NOTHING_SMALLER if seen.same else Reason.INPUT_UNCONFIRMED, draft.size)
        self.displaced = draft if seen.same else None
        return replace(original, confirmation=seen) if seen.same else None

    def _confirm_original(self) -> tuple[Observation, list[Verdict]]:
        verdicts = self._run_original_afresh()
        same = sum(each.outcome is Outcome.SAME for each in verdicts)
        return self.job.count(Purpose.CONFIRM, Code.ORIGINAL, self.original, same, len(verdicts)), verdicts

    def take_back(self) -> None:
        self.job.evidence.add(Diagnosis(None))
        self.job.evidence.drafts = {
            code: each for code, each in self.job.evidence.drafts.items() if code is Code.ORIGINAL
        }

    def _run_original_afresh(self) -> list[Verdict]:
        job, trial, runs = self.job, self.plain(self.original), list[Run]()
        job.announce(Step.CONFIRM, "Running the original in fresh processes")
        with job.runner.budget_moved_by(overtime(job) - min(0, job.runner.seconds_left)):
            for count in (CONFIRMATIONS,) if self.hangs else (CONFIRMATIONS, FURTHER_CONFIRMATIONS):
                runs += job.runner.run_fresh([trial] * count)
                verdicts = [self.classify(trial, run) for run in runs]
                if any(each.outcome is Outcome.SAME for each in verdicts):
                    return verdicts
        if trouble := next((run.trouble for run in runs if run.trouble), None):
            raise trouble.error()
        return verdicts

    def plain(self, trial: Trial) -> Trial:
        """With its passes run together, exactly as without Trimton. A whole stage is then one step."""
        patience = 1 if self.hangs or trial.real else STAGE_PATIENCE
        return replace(
            trial, traced=False, hang_seconds=patience * (trial.hang_seconds or self.job.options.hang_seconds)
        )

    @property
    def hangs(self) -> bool:
        return self.failure.kind in (Kind.COMPILE_HANG, Kind.KERNEL_HANG)

    @cached_property
    def original_for_releases(self) -> Trial:
        return self.original

    def launch_trial(self, source: str) -> Trial:
        """For a variation of `launch`."""
        return replace(self.minimized, files={SCRIPT_NAME: source.encode()}, entry=SCRIPT_NAME)

    @property
    def suspects_compiler(self) -> bool:
        """A workaround, or a pass left out, that hides the kernel's own fault mends nothing."""
        return self.failure.blame is not Blame.KERNEL

    def runs_to_pass(self, code: Code) -> int:
        return runs_needed(self.job.evidence, Code.ORIGINAL if self.minimized is self.original else code)
