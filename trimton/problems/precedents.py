"""Asks whether a failure has been reduced before, and takes up that result."""

import ast
import hashlib
from contextlib import suppress
from dataclasses import replace

from trimton.model.failure import RUN_STAGE
from trimton.model.observation import Code, Purpose
from trimton.model.precedent import NotResumed, Precedent, Recall, Sighting
from trimton.model.progress import Step
from trimton.model.records import Draft, FirstRun
from trimton.model.result import Outcome, Result
from trimton.model.trial import SCRIPT_NAME, Trial
from trimton.problems.compiler.problem import ModuleProblem, ScriptProblem
from trimton.problems.compiler.replayer import Replayer
from trimton.problems.problem import Problem
from trimton.reduce.mlir.reproducer import FILE_NAME, Reproducer
from trimton.reduce.python.formatting import formatted
from trimton.reduce.python.start import choose_start
from trimton.reduce.reduction import CONFIRMATIONS


def is_recalled(problem: Problem, recall: Recall | None) -> bool:
    """Then nothing is reduced."""
    if answer := recall and recall(sighting_of(problem)):
        if isinstance(answer, Precedent) and _lacks_a_build(problem, answer.result):
            answer = replace(answer, needs_bisection=True)
        problem.job.evidence.add(answer)
    return bool(answer)


def _lacks_a_build(problem: Problem, earlier: Result) -> bool:
    """Such as last night's wheel. A failure at run time cannot be bisected from its result."""
    job, found = problem.job, earlier.bisection
    tried = {job.runner.release, *(cell.value for cell in (*found.releases, *found.builds))}
    is_bisected = job.options.bisect and problem.is_bisected and problem.failure.stage != RUN_STAGE
    return is_bisected and not tried.issuperset(job.runner.builds.newest.values())


def sighting_of(problem: Problem) -> Sighting:
    """Where no launch was captured, as on a card, only the same files are the same launch."""
    job, original, first = problem.job, problem.original, problem.job.evidence.last(FirstRun)
    files = dict(job.case.files)
    script = _digest(job.case.form, job.case.pick, files.pop(job.case.entry, None), sorted(files.items()))
    launch = problem.finding.incident.launch if isinstance(problem, ScriptProblem) else None
    toolchain = job.runner.toolchain(job.case.environment.triton)
    tools = (toolchain.build.id, toolchain.release, toolchain.torch, [path.name for path in toolchain.packages])
    setting = (original.target.name, first.card if first and original.real else None, sorted(original.switches.items()))
    return Sighting(_digest(problem.failure.signature, _code(launch) if launch else script, tools, setting), script)


def resume(problem: Problem) -> bool:
    """Whether a precedent lacks a bisection, and its result fails here as it did then."""
    job, precedent = problem.job, problem.job.evidence.last(Precedent)
    if not (precedent and precedent.needs_bisection):
        return False
    job.announce(Step.CONFIRM, "Running the earlier result in fresh processes")
    earlier = precedent.result
    if not ((taken := _take_up(problem, earlier)) and _confirm(problem, *taken, earlier)):
        job.evidence.add(NotResumed())
        return False
    job.evidence.add(*filter(None, [earlier.stack]))
    return True


def _take_up(problem: Problem, earlier: Result) -> tuple[Trial, int] | None:
    """The earlier result as a trial, and how many runs it takes to see its failure."""
    job, files = problem.job, earlier.artifacts
    if isinstance(problem, ModuleProblem) and FILE_NAME in files:
        return Replayer(problem.finding, job.runner).trial(Reproducer.read(files[FILE_NAME])), CONFIRMATIONS
    if not (isinstance(problem, ScriptProblem) and SCRIPT_NAME in files):
        return None
    if not (start := choose_start(problem.finding, job.runner)[0]):
        return None
    job.count(Purpose.SAMPLE, Code.LAUNCH if start.program.captured else Code.COPY, start.base, start.hits, start.runs)
    if start.program.captured:
        problem.launch = formatted(start.program.text, captured=True)
    return start.trial(files[SCRIPT_NAME]), max(CONFIRMATIONS, start.repeats)


def _confirm(problem: Problem, minimized: Trial, count: int, earlier: Result) -> bool:
    job, trial = problem.job, problem.plain(minimized)
    same = sum(problem.classify(trial, run).outcome is Outcome.SAME for run in job.runner.run_fresh([trial] * count))
    seen = job.count(Purpose.CONFIRM, Code.MINIMIZED, problem.original, same, count)
    if same:
        problem.minimized, name = minimized, FILE_NAME if isinstance(problem, ModuleProblem) else SCRIPT_NAME
        job.evidence.drafts[Code.MINIMIZED] = Draft(
            {name: earlier.artifacts[name]}, earlier.size_after, confirmation=seen
        )
    return bool(same)


def _code(source: str) -> str:
    """Without its comments and layout."""
    with suppress(SyntaxError, ValueError, RecursionError):
        return ast.dump(ast.parse(source))
    return source


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
