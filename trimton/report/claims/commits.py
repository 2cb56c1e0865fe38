"""The words for suspects and for the real `triton-opt`."""

from collections.abc import Iterator

from trimton.diagnosis.names import headline
from trimton.model.boundary import Boundary
from trimton.model.evidence import Evidence
from trimton.model.result import Outcome
from trimton.report.bisection import VERBS
from trimton.report.claims.notes import sentences
from trimton.reproduce.triton_opt import ToolReplay


@sentences.register
def _in_the_bisection(_boundary: Boundary, _evidence: Evidence) -> Iterator[str]:
    return iter(())


@sentences.register
def _tool_replay(replay: ToolReplay, _evidence: Evidence) -> Iterator[str]:
    outcome, failure = replay.verdict.outcome, replay.verdict.failure
    if outcome is Outcome.UNAVAILABLE:
        yield f"The given `triton-opt` shows nothing of this failure: {replay.verdict.detail.rstrip('.')}."
    else:
        words = f": {headline(failure)}" if failure and outcome is Outcome.OTHER else "."
        yield f"On reproducer.mlir the given `triton-opt` {VERBS[outcome]}{words}"
