"""Says what kind of failure a first run showed."""

from trimton.diagnosis.names import describe
from trimton.model.progress import Step
from trimton.model.records import FirstRun
from trimton.problems.compiler import problem as compiler
from trimton.problems.device_fault import problem as device_fault
from trimton.problems.installation import blames_installation
from trimton.problems.interpreted import problem as interpreted
from trimton.problems.problem import Problem
from trimton.problems.wrong_result import problem as wrong_result
from trimton.runner.job import Job

# The first that recognises the run has it. A fault and a failed check also end a script with an exception.
KINDS = (
    interpreted.recognise,
    device_fault.recognise,
    wrong_result.recognise,
    compiler.recognise,
    wrong_result.suspect,
)


def diagnose(first: FirstRun, job: Job) -> Problem | None:
    """None where nothing failed, or where any kernel would."""
    problem = next(filter(None, (recognise(first, job) for recognise in KINDS)), None)
    if not problem or (first.run.failure and blames_installation(problem, first, job)):
        return None
    job.announce(Step.REPRODUCE, describe(problem.failure))
    return problem
