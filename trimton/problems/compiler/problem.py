"""Recognises a failure in the compiler or the host code, and says what is reduced for it."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from trimton.model.answers import ran_whole_program
from trimton.model.errors import BadInput
from trimton.model.failure import Failure, Kind
from trimton.model.finding import Finding
from trimton.model.observation import Code, Purpose, Verdict
from trimton.model.records import Draft, FirstRun, FrozenKernel, GeneratedCode, Reason
from trimton.model.trial import REPLAY, Incident, Run, Trial
from trimton.problems.compiler.hang import HangReduction, slow_launch
from trimton.problems.compiler.masked_script import check_masked_script
from trimton.problems.compiler.module import ModuleReduction
from trimton.problems.compiler.script import LAUNCH_NAME, ScriptReduction, at_load
from trimton.problems.compiler.stack import take_stack, taking_stack
from trimton.problems.compiler.verdicts import classify
from trimton.problems.generated.remaining import remaining_nodes
from trimton.problems.generated.torch_script import TorchReduction
from trimton.problems.problem import Problem
from trimton.problems.releases import try_result_ahead
from trimton.reduce.driver import overtime
from trimton.reduce.mlir.reproducer import Reproducer
from trimton.reduce.python.formatting import formatted
from trimton.reduce.python.program import Program
from trimton.reduce.python.size import count_tokens
from trimton.reduce.python.start import Start
from trimton.reduce.reduction import Reduction
from trimton.reproduce.card import executed
from trimton.reproduce.script import OVERTIME_SECONDS, keep_original
from trimton.runner.job import Job
from trimton.runner.runner import Interrupted

MOST_REPLAYS = 32  # of a log's other reproducers
OUTPUT_CODE = "output_code.py"


def recognise(first: FirstRun, job: Job) -> Problem | None:
    if not first.run.incidents:
        return None
    incident = first.run.incidents[0]
    if first.trial.action == REPLAY:
        return ModuleProblem(Finding(first.trial, incident), job, _distinct(incident.failure, job.case.reported))
    if first.card and incident.failure.kind is Kind.HOST_ERROR:
        return _Unreducible(Finding(executed(first.trial, job), incident), job)
    if first.card:
        return ScriptProblem(_in_generated_code(first, job) or Finding(first.trial, incident), job)
    incident, others = _pick(first.run, job.case.pick)
    if not job.case.command:
        return ScriptProblem(Finding(first.trial, incident), job, others)
    if not incident.launch:
        return _Unreducible(Finding(first.trial, incident), job, others)
    keep_original(launch := Trial.of_script(incident.launch, first.trial.target), job)  # it stands for the command
    return ScriptProblem(Finding(launch, incident), job, others)


class _CompilerProblem(Problem):
    def __init__(self, finding: Finding, job: Job, others: tuple[Failure, ...] = ()) -> None:
        _count_outside_kernel(finding, job)
        super().__init__(finding.failure, finding.original, job, others, finding.incident)
        self.finding = finding

    def classify(self, trial: Trial, run: Run) -> Verdict:
        if trial.files is not self.original.files:
            return classify(self.failure, run)
        # Unless the script catches this failure too, it has an answer to what it catches.
        uncaught = (each for each in run.incidents if self.finding.incident.was_caught or not each.was_caught)
        same = (each for each in run.incidents if self.failure.resembles(each.failure))
        return classify(self.failure, replace(run, incidents=(*same, *uncaught)), self._kernel)

    @property
    def _kernel(self) -> str | None:
        return origin.kernel if (origin := self.finding.incident.origin) else None


class ScriptProblem(_CompilerProblem):
    def reductions(self) -> Iterator[Reduction[Any, Any]]:
        with self.job.runner.budget_moved_by(overtime(self.job)):
            script = self._script_reduction()
        yield script
        self.minimized, self.launch = script.minimized, script.launch
        if not self.confirm():
            return
        check_masked_script(self.minimized, self.job)
        with taking_stack(self.failure, self.minimized, self.job):
            try_result_ahead(self)
            yield from self._back_to_torch(script)
            yield from self._down_to_module()

    def _down_to_module(self) -> Iterator[Reduction[Any, Any]]:
        if self.failure.stage == "frontend" or self.failure.kind is Kind.FRONTEND_ERROR:
            self.job.omit(Reason.FRONTEND_HAS_NO_MODULE)
        elif self.failure.kind is Kind.HOST_ERROR:
            self.job.omit(Reason.HOST_HAS_NO_MODULE)
        else:
            yield ModuleReduction(self.finding, self.minimized, Code.MODULE, self)

    def _script_reduction(self) -> ScriptReduction:
        if self.hangs and (slow := slow_launch(self.finding, self)):
            return HangReduction(self.finding, self, slow)
        return ScriptReduction(self.finding, self, self._isolated if at_load(self.failure) else None)

    def isolate_launch(self) -> bool:
        if start := self._isolated:
            self.launch = formatted(start.program.text, captured=True)
            self.job.evidence.drafts[Code.LAUNCH] = Draft({LAUNCH_NAME: self.launch})
        return self.launch is not None

    @cached_property
    def _isolated(self) -> Start | None:
        """The launch alone, run no further than it takes to see the failure."""
        if not (launch := self.finding.incident.launch):
            return None
        program = Program.parse(launch, captured=True)
        base = self.launch_trial(program.text)
        run = self.job.runner.run(replace(base, types=True, stop_after=at_load(self.failure)))
        fails = self.finding.incident_in(run)
        return Start(program.with_types(run.types), base, seconds=run.cpu_seconds) if fails else None

    def launch_trial(self, source: str) -> Trial:
        return Trial.of_script(source, self.finding.target, host_code=False, hang_seconds=self.original.hang_seconds)

    def _back_to_torch(self, script: ScriptReduction) -> Iterator[Reduction[Any, Any]]:
        generation, origin = self.finding.incident.generation, self.finding.incident.origin
        if not (generation and generation.nodes and origin and self.launch):
            return
        if nodes := remaining_nodes([each.text for each in script.history], origin.kernel, generation):
            self.locate(replace(origin, operations=generation.operations(nodes)))
        if self.failure.kind is Kind.FRONTEND_ERROR:
            yield TorchReduction(self.finding, generation, nodes, self.job)

    @cached_property
    def original_for_releases(self) -> Trial:
        """A torch generates code for its own Triton, and may not even import another."""
        if self.launch and (origin := self.finding.incident.origin) and origin.operations:
            self.job.evidence.add(FrozenKernel())
            return self.launch_trial(self.launch)
        return self.original


class ModuleProblem(_CompilerProblem):
    def reductions(self) -> Iterator[Reduction[Any, Any]]:
        self._replay_the_rest()
        yield (module := ModuleReduction(self.finding, self.original, Code.MINIMIZED, self))
        self.minimized = module.minimized
        take_stack(self.failure, self.minimized, self.job)

    def _replay_the_rest(self) -> None:
        case, target = self.job.case, self.original.target
        texts = [content.decode() for name, content in case.files.items() if name != case.entry][:MOST_REPLAYS]
        runs = self.job.runner.run_all(Reproducer.read(text).trial(target, self.original.switches) for text in texts)
        if runs:
            tally = (1 + sum(bool(self.finding.incident_in(run)) for run in runs), 1 + len(runs))
            self.job.count(Purpose.SAMPLE, Code.OTHER_MODULES, self.original, *tally)
            seen = [run.failure for run in runs if run.failure]
            self.diagnose(self.failure, _distinct(self.failure, [*seen, *self.others]))


class _Unreducible(_CompilerProblem):
    """A host error that only a card shows, or a command's failure that no launch shows."""

    is_bisected = False

    def reductions(self) -> Iterator[Reduction[Any, Any]]:
        if self.original.real:
            self.job.omit(Reason.ONLY_ON_CARD)
        return iter(())


def _count_outside_kernel(finding: Finding, job: Job) -> None:
    """The size before is that of all the code behind the failure, also where its kernel lives in a library."""
    launch, origin, given = finding.incident.launch, finding.incident.origin, job.evidence.drafts.get(Code.ORIGINAL)
    is_outside = origin and origin.source and not any(name.endswith(origin.source.file) for name in job.case.files)
    is_outside = is_outside or bool(origin and origin.operations)
    if launch and is_outside and given and ran_whole_program(job.evidence):
        job.evidence.drafts[Code.ORIGINAL] = replace(given, size=(given.size or 0) + count_tokens(launch))


def _pick(run: Run, number: int) -> tuple[Incident, tuple[Failure, ...]]:
    distinct: dict[str, Incident] = {}
    for incident in _best_first(run.incidents):
        distinct.setdefault(incident.failure.signature, incident)
    incidents = list(distinct.values())
    if not 1 <= number <= len(incidents):
        raise BadInput(f"There is no failure number {number} to pick: the run showed {len(incidents)}.")
    return incidents.pop(number - 1), tuple(replace(other.failure, origin=other.origin) for other in incidents)


def _best_first(incidents: Sequence[Incident]) -> list[Incident]:
    """A script that catches a bug and then asserts has failed by that bug. A frontend error may only test a feature."""
    asserts = any(each.failure.message.startswith("AssertionError") for each in incidents if not each.was_caught)

    def rank(incident: Incident) -> int:
        return 0 if not incident.was_caught else -1 if asserts or incident.failure.stage != "frontend" else 1

    return sorted(incidents, key=rank)


def _in_generated_code(first: FirstRun, job: Job) -> Finding | None:
    """`torch.compile` needs the GPU. What it wrote does not, and there each kernel is an ordinary launch."""
    seen, source = first.run.incidents[0], first.run.facts.output_code
    if seen.launch or not source:
        return None
    trial = replace(first.trial, files={OUTPUT_CODE: source.encode()}, entry=OUTPUT_CODE, action="script")
    incident = None
    with contextlib.suppress(Interrupted), job.runner.budget_moved_by(OVERTIME_SECONDS):  # the failure must be kept
        incident = Finding(trial, seen).incident_in(job.runner.run(replace(trial, capture=True)))
    if not incident:
        return None
    job.evidence.add(GeneratedCode())
    return Finding(trial, incident)


def _distinct(failure: Failure, failures: Iterable[Failure]) -> tuple[Failure, ...]:
    """A log knows no stage, and names a pass by its C++ class, so its signatures never match a replay's."""
    distinct: dict[object, Failure] = {}
    for each in (failure, *failures):
        distinct.setdefault((each.kind, each.function, each.essence), each)
    return tuple(distinct.values())[1:]
