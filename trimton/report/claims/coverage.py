"""How much the checking interpreter executed."""

from trimton.model.evidence import Evidence
from trimton.model.failure import RUN_STAGE
from trimton.model.records import Diagnosis, InterpretedRun
from trimton.probe.detections import Coverage


def was_interpreted(evidence: Evidence) -> bool:
    """Whether the result rests on kernels that it executed."""
    if (diagnosis := evidence.last(Diagnosis)) and diagnosis.failure:
        return diagnosis.is_interpreted and diagnosis.failure.stage == RUN_STAGE
    return bool(ruled_out(evidence.last(InterpretedRun)))


def ruled_out(interpreted: InterpretedRun | None) -> str | None:
    seen = interpreted.run.facts.coverage if interpreted else None
    if not (seen and seen.executed_programs):
        return None
    checks = f", and {seen.held_checks} of the script's checks held" if seen.held_checks else ""
    scope = "Where it could tell, it" if seen.unknown_accesses or seen.obstacles else "It"
    return f"The interpreter executed {amount(seen)}. {scope} saw no bad access take effect and no assert fail{checks}."


def amount(seen: Coverage) -> str:
    launches = f"{seen.launches:,} launch{'es' * (seen.launches != 1)}"
    if seen.executed_programs >= seen.programs:
        return f"every program of {launches}"
    return f"{seen.executed_programs:,} of the {seen.programs:,} programs of {launches}"
