"""What became of an interrupted run's best result."""

from collections.abc import Iterator

from trimton.model.evidence import Evidence
from trimton.model.precedent import Precedent
from trimton.model.resumption import Fate, Resumed, Resuming
from trimton.report.claims.notes import sentences

_DROPPED = "An earlier run's {} was dropped, and the search began anew"
_FATES = {
    Fate.TAKEN: "The search resumed from an earlier run's {}. That run's trials and time are not counted here.",
    Fate.NO_SMALLER: "An earlier run's {} was no smaller than where the search began.",
    Fate.OTHER_INPUT: f"{_DROPPED}: it is of another input or target.",
    Fate.UNFIT: f"{_DROPPED}: it cannot be read, or has code that no reduction of this input would have.",
    Fate.NOT_THE_SAME: f"{_DROPPED}: it does not fail the same way, or does not pass the control.",
}


@sentences.register
def _resuming(_record: Resuming, evidence: Evidence) -> Iterator[str]:
    if evidence.is_complete and not evidence.last(Resumed) and not evidence.last(Precedent):
        yield "An earlier run's result was not resumed: this run had no search that could start from it."


@sentences.register
def _resumed(record: Resumed, _evidence: Evidence) -> Iterator[str]:
    yield _FATES[record.fate].format(record.file)
