"""What keeps a run from being complete."""

from trimton.model.evidence import Evidence
from trimton.model.records import CleanRun, FirstRun, InterpretedRun, Searched, Stopped, Vanished
from trimton.model.trouble import Cause, Trouble
from trimton.report.bisection import listed


def loose_end(evidence: Evidence) -> str | None:
    """As a sentence for the headline."""
    if stopped := evidence.last(Stopped):
        if stopped.trouble:
            return f"The run is incomplete. {stopped.trouble}"
        cause = "it was stopped" if stopped.by_user else "its budget ran out"
        return f"The run is incomplete: {cause}{_untried(evidence)}."
    if not evidence.is_complete:
        return "The run has not finished."
    if not all({each.code: each.finished for each in evidence.all(Searched)}.values()):
        return "The run is incomplete: its budget cut the reduction short."
    first = evidence.last(FirstRun)
    if first and not (evidence.failure or first.card or evidence.last(Vanished)):
        gaps = (
            gap
            for run in (first.run, *(each.run for each in evidence.all(CleanRun)))
            for gap in (*run.gaps, *run.left_out)
            if not is_closed(gap, evidence)
        )
        return next((f"The run is incomplete. {gap.message.rstrip('.')}." for gap in gaps), None)
    return None


def is_closed(gap: Trouble, evidence: Evidence) -> bool:
    """The interpreter, which knows what kernels write, has got past it."""
    interpreted = evidence.last(InterpretedRun)
    if not (interpreted and gap.cause is Cause.SIMULATION and (coverage := interpreted.run.facts.coverage)):
        return False
    return interpreted.run.passed and not (interpreted.run.gaps or coverage.ended_by)


def _untried(evidence: Evidence) -> str:
    tried = {each.target for each in evidence.all(CleanRun)}
    names = [target.name for target in evidence.case.environment.targets if target.name not in tried]
    return f" before it had tried {listed(names)}" if names and not evidence.failure else ""
