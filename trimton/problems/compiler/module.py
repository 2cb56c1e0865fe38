"""Takes the failing step's MLIR out of a script or a module, and reduces it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from trimton.model.failure import Kind
from trimton.model.finding import Finding
from trimton.model.observation import Code
from trimton.model.progress import Step
from trimton.model.records import Draft, Reason
from trimton.model.trial import Module, Run, Trial
from trimton.problems.compiler.controls import Controls
from trimton.problems.compiler.extraction import kept_modules
from trimton.problems.compiler.replayer import Replayer
from trimton.problems.problem import Problem
from trimton.reduce.mlir.lowered import Lowered, lowered_code
from trimton.reduce.mlir.program import Program
from trimton.reduce.mlir.reproducer import FILE_NAME, Reproducer
from trimton.reduce.mlir.schedule import SCHEDULE
from trimton.reduce.mlir.text import count_tokens
from trimton.reduce.reduction import CONFIRMATIONS, Reduction
from trimton.reduce.search import Schedule

BISECTION_SHARE = 0.5  # of the time that is left


class ModuleReduction(Reduction[Program, Reproducer]):
    step = confirming_step = Step.MLIR
    keeps_unconfirmed = True

    def __init__(self, finding: Finding, failing: Trial, code: Code, problem: Problem) -> None:
        self.original = self.minimized = failing
        self.code = code
        self._finding = finding
        self._problem = problem
        self._job = job = problem.job
        self._replayer = Replayer(finding, job.runner)
        self._saved: Reproducer | None = None  # unreduced, and seen to replay
        self._controls: Controls | None = None
        self._lowered: Lowered | None = None

    def start(self) -> Program | None:
        self._job.announce(Step.MLIR, "Saving the module")
        if reason := self._save():
            self._job.omit(reason)
            self._record_lowered()
        if not self._saved or not self._job.options.mlir or self._finding.failure.kind is Kind.OUT_OF_RESOURCES:
            return None
        try:
            return Program.of(self._replayer.printed(self._saved, "generic"), self._saved.passes)
        except (KeyError, RecursionError, ValueError):
            self._job.omit(Reason.MODULE_UNREADABLE)
            return None

    def _save(self) -> Reason | None:
        """Says why nothing more can be done with it."""
        hangs, is_kept = self._finding.failure.kind is Kind.COMPILE_HANG, False
        for reproducer, module in kept_modules(self.original, self._replayer):
            replays = not hangs and self._replayer.incident(reproducer)
            if replays or not is_kept:
                self._keep_lowered(module)
                self._job.evidence.drafts[self.code], is_kept = self.draft(reproducer), True
            if hangs:
                self.minimized = self._replayer.trial(reproducer)
                return Reason.MODULE_IS_SLOW
            if replays:
                self._saved = reproducer
                return None
        return Reason.MODULE_DOES_NOT_REPLAY if is_kept else Reason.MODULE_NOT_SAVED

    def schedules(self, _current: Callable[[], Program]) -> Iterator[Schedule[Program]]:
        assert self._saved
        # A module is laid out for one target, so only another release can show that it is still a fair input.
        self._controls = self._controls or Controls(self._problem, self._replayer.trial(self._saved), Code.STEP_INPUT)
        yield SCHEDULE

    def seconds_kept_back(self) -> float:
        return BISECTION_SHARE * max(self._job.runner.seconds_left, 0) if self._job.options.bisect else 0

    def trial(self, program: Program) -> Trial:
        return self._replayer.trial(self.finalist(program))

    def matches(self, run: Run) -> bool:
        return self._finding.incident_in(run) is not None

    def is_valid(self, program: Program) -> bool:
        return not (self._controls and self._controls.are_enforced) or self._controls.hold(self._as_delivered(program))

    def tighten(self, program: Program) -> bool:
        return bool(self._controls and self._controls.tighten(self._as_delivered(program)))

    def _as_delivered(self, program: Program) -> Trial:
        """The generic form, in which it is reduced, differs between releases where the usual one does not."""
        generic = self.finalist(program)
        return self._replayer.trial(
            replace(generic, module=self._replayer.printed(generic, "custom") or generic.module)
        )

    def read_back(self, delivered: str) -> str:
        earlier = Reproducer.read(delivered)
        return Program.of(self._replayer.printed(earlier, "generic"), earlier.passes).text

    def progress(self, program: Program, _pass_name: str) -> str:
        return f"Reducing the module: {program.length} operations"

    def finalist(self, program: Program) -> Reproducer:
        return Reproducer(program.module, program.passes, self._replayer.record)

    def finalists(self, history: Sequence[Program]) -> Iterator[Reproducer]:
        """In the usual form, and then in the generic one: not every operation reads back what it prints."""
        for last in map(self.finalist, history[-1:]):
            yield from (replace(last, module=self._replayer.printed(last, form)) for form in ("custom", "generic"))
        yield from filter(None, [self._saved])

    def draft(self, finalist: Reproducer) -> Draft:
        lowered = {self._lowered.name: self._lowered.text} if self._lowered else {}
        return Draft({FILE_NAME: str(finalist), **lowered}, count_tokens(finalist.module))

    def confirm(self, finalist: Reproducer) -> tuple[int, int]:
        return self._replayer.confirmations(finalist), CONFIRMATIONS

    def conclude(self, finalist: Reproducer, draft: Draft) -> Draft:
        self.minimized, incident = self._replayer.trial(finalist), self._replayer.incident(finalist)
        self._keep_lowered(incident.module if incident else None)
        if not (draft.confirmation and draft.confirmation.same):
            self._job.omit(Reason.MODULE_UNCONFIRMED)
        elif self._controls and finalist is self._saved:
            self._job.omit(Reason.REDUCED_MODULE_UNCONFIRMED)
        self._record_lowered()
        if self._controls:
            self._controls.record(self.code, self.minimized)
        return replace(draft, files=self.draft(finalist).files, failure=incident.failure if incident else None)

    def give_way(self, finalist: Reproducer) -> None:
        if self._controls and finalist is self._saved:
            self._job.omit(Reason.REDUCED_MODULE_UNCONFIRMED)
        if self._controls:
            self._controls.record(self.code, self.original)

    def _keep_lowered(self, module: Module | None) -> None:
        self._lowered = (module and lowered_code(module, self._finding.failure, self.original.target)) or self._lowered

    def _record_lowered(self) -> None:
        if self._lowered:
            self._job.evidence.add(self._lowered.step)
