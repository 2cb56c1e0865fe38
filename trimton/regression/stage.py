"""Writes each test that a failure allows, and delivers it only once it has been seen to fail."""

from abc import ABC, abstractmethod
from dataclasses import replace

from trimton.diagnosis.names import describe
from trimton.intake.lit import is_applied, lit_tests
from trimton.model.answers import Place, answers
from trimton.model.failure import RUN_STAGE, Blame, Kind
from trimton.model.observation import Code, Observation, Purpose, Verdict
from trimton.model.records import Draft, Omission, Reason
from trimton.model.result import Outcome, Stage
from trimton.model.targets import TARGETS
from trimton.model.tests import LIT_TEST, REGRESSION_TEST, WrittenTest
from trimton.model.toolchain import build_order
from trimton.model.trial import REPLAY, SCRIPT_NAME, Run, Trial
from trimton.problems.compiler.verdicts import classify
from trimton.problems.problem import Problem
from trimton.reduce.driver import overtime
from trimton.reduce.mlir.reproducer import FILE_NAME, Reproducer
from trimton.reduce.mlir.text import without_locations
from trimton.reduce.python.formatting import with_header
from trimton.regression.launch import safe_launch
from trimton.regression.lit_test import LitTest
from trimton.regression.stores import with_stores
from trimton.regression.unit_test import as_test, name_for

# These are most often the kernel's own fault, and worth a test only if some release takes the kernel.
_REJECTIONS = (Kind.FRONTEND_ERROR, Kind.OUT_OF_RESOURCES)


def write_tests(problem: Problem) -> None:
    """It can be called again, once more is known of where the failure is fixed."""
    job, failure = problem.job, problem.failure
    if problem.hangs or failure.of_any_kernel or not problem.suspects_compiler:
        return
    with job.runner.budget_moved_by(overtime(job)), job.clock.timing(Stage.TESTS):
        for test in (_Lit(problem), _Unit(problem)):
            test.deliver()


class _Test(ABC):
    code: Code
    name: str

    def __init__(self, problem: Problem) -> None:
        self._problem, self._job, self._failure = problem, problem.job, problem.failure
        self._title = f"Triton {self._job.runner.release} on {problem.minimized.target.name}: {describe(self._failure)}"

    @abstractmethod
    def write(self) -> tuple[str, WrittenTest] | None: ...

    @abstractmethod
    def trial(self, text: str) -> Trial: ...

    def judge(self, trial: Trial) -> Verdict:
        return self._problem.classify(trial, self._job.runner.run(trial))

    def deliver(self) -> None:
        evidence = self._job.evidence
        if not evidence.observed(Purpose.TEST, self.code) and (written := self.write()):
            self._job.runner.anticipate(_at(each, self.trial(written[0])) for each in filter(None, [self._control()]))
            if self._observe(self.trial(written[0])).verdict.outcome is Outcome.SAME:
                evidence.drafts[self.code] = Draft({self.name: written[0]})
                evidence.add(written[1])
            else:
                evidence.add(Omission(Reason.TEST_DOES_NOT_FAIL, self.name))
        draft, control = evidence.drafts.get(self.code), self._control()
        if draft and control and control not in answers(evidence):
            self._observe(_at(control, self.trial(draft.files[self.name])))

    def _observe(self, trial: Trial) -> Observation:
        """What passes is run again, as often as the failure may stay away by chance."""
        verdict, runs = self.judge(trial), 1
        while verdict.outcome is Outcome.PASSES and runs < self._problem.runs_to_pass(Code.MINIMIZED):
            verdict, runs = self.judge(trial), runs + 1
        tally = (int(verdict.outcome is Outcome.SAME), runs)
        return self._job.observe(Purpose.TEST, self.code, trial, verdict, tally=tally)

    def _passing(self) -> list[Place]:
        """Where the result is known to work: the nearest later release, the nearest earlier one, other targets."""
        own, target = build_order(self._job.runner.release), self._problem.minimized.target.name
        known = {at: each.outcome for at, each in answers(self._job.evidence).items() if not at.change}
        places = [
            replace(at, code=self.code)
            for at, outcome in known.items()
            if at.code in (Code.ORIGINAL, Code.MINIMIZED)
            and outcome is Outcome.PASSES
            and known.get(replace(at, code=Code.MINIMIZED), outcome) is Outcome.PASSES
        ]
        releases = sorted((at for at in places if at.target == target), key=lambda at: build_order(at.release))
        later = [at for at in releases if build_order(at.release) > own]
        earlier = [at for at in releases[::-1] if build_order(at.release) < own]
        return [*later, *earlier, *(at for at in places if at.target != target and at.target in TARGETS)]

    def _control(self) -> Place | None:
        return next(iter(self._passing()), None)


def _at(place: Place, trial: Trial) -> Trial:
    return replace(trial, release=place.release, target=TARGETS.get(place.target, trial.target))


class _Lit(_Test):
    code, name = Code.LIT_TEST, LIT_TEST

    def write(self) -> tuple[str, WrittenTest] | None:
        code = Code.MINIMIZED if self._problem.minimized.action == REPLAY else Code.MODULE
        draft = self._job.evidence.drafts.get(code)
        if not (self._failure.pass_name and draft and FILE_NAME in draft.files and draft.confirmation):
            return None
        reproducer = Reproducer.read(draft.files[FILE_NAME])
        module = "".join(line for line in reproducer.module.splitlines(True) if not line.lstrip().startswith("//"))
        switches = {name: value for name, value in self._problem.original.switches.items() if is_applied(name, value)}
        test = LitTest(without_locations(module), reproducer.passes, switches, self._title)
        return (str(self._trimmed(test)), WrittenTest(self.name)) if test.passes and test.has_label else None

    def _trimmed(self, test: LitTest) -> LitTest:
        control = self._control()

        def passes(each: LitTest) -> bool:
            return bool(control and self.judge(_at(control, self.trial(str(each)))).outcome is Outcome.PASSES)

        def fails(each: LitTest) -> bool:
            seen = self.judge(self.trial(str(each))).failure
            return bool(seen and replace(self._failure, stage=None).repeats(seen))

        return test.trimmed(fails, passes) if self._job.options.mlir else test

    def trial(self, text: str) -> Trial:
        """As `trimton replay` reads the file."""
        [part] = lit_tests(self.name, text)
        return Reproducer.read(part.reproducer).trial(self._problem.minimized.target, part.switches)

    def judge(self, trial: Trial) -> Verdict:
        return classify(replace(self._failure, stage=None), self._job.runner.run(trial))  # the file names no stage

    def _control(self) -> Place | None:
        """A module is laid out for one target."""
        return next((at for at in self._passing() if at.target == self._problem.minimized.target.name), None)


class _Unit(_Test):
    code, name = Code.REGRESSION_TEST, REGRESSION_TEST

    def write(self) -> tuple[str, WrittenTest] | None:
        problem, evidence, failure = self._problem, self._job.evidence, self._failure
        is_masked = any(not each.same for each in evidence.observed(Purpose.MASKED))
        is_reduced = problem.displaced or problem.minimized is not problem.original
        if not (problem.launch and is_reduced) or is_masked or failure.kind is Kind.HOST_ERROR:
            return None
        releases = [at.release for at in self._passing() if at.target == problem.minimized.target.name]
        if failure.kind in _REJECTIONS and not releases:
            return None
        script = (problem.displaced or evidence.drafts[Code.MINIMIZED]).files[SCRIPT_NAME]
        if failure.stage == RUN_STAGE:
            if failure.blame is not Blame.COMPILER:
                return None
            test = WrittenTest(self.name, checks_output=failure.kind is Kind.WRONG_RESULT)
        else:
            runner = self._job.runner
            tried = sorted({each.release for each in evidence.all(Observation)}, key=build_order, reverse=True)
            script = with_stores(script, self._failing_run)
            launch = safe_launch(script, problem.minimized.target, [runner.release, *releases, *tried], runner)
            script, test = launch.script, WrittenTest(self.name, launch.checks_output, not launch.is_launched)
        return with_header(as_test(script, name_for(failure)), self._title), test

    def _failing_run(self, script: str) -> Run | None:
        trial = replace(self._problem.launch_trial(script), types=True)
        run = self._job.runner.run(trial)
        return run if self._problem.classify(trial, run).outcome is Outcome.SAME else None

    def trial(self, text: str) -> Trial:
        """The test is called as pytest would call it, which the toolchain need not have."""
        trial, called = self._problem.minimized, f"{text}\n\n{name_for(self._failure)}()\n"
        return replace(trial, files={**trial.files, trial.entry: called.encode()})
