"""What fills the memory that a kernel runs out of, and the nearest configuration that fits."""

from collections.abc import Iterator

from trimton.bisect.fitting import Fits
from trimton.model.evidence import Evidence
from trimton.model.records import Diagnosis, FirstRun
from trimton.model.result import Fit
from trimton.probe.launches import Origin
from trimton.probe.memory_use import MemoryUse
from trimton.report.claims.notes import sentences
from trimton.report.claims.workarounds import advice_for


def memory_of(evidence: Evidence) -> MemoryUse | None:
    """Of the failing launch. An autotuner may have had other configs that need just as much."""
    diagnosis = evidence.last(Diagnosis)
    if not (diagnosis and (failure := diagnosis.failure)):
        return None
    own = diagnosis.origin or Origin("")
    found = [
        (origin.config == own.config, use)
        for first in evidence.all(FirstRun)
        for origin, use in first.run.facts.overflows
        if origin.kernel == own.kernel and f"{use.memory}, Required: {use.required}," in failure.message
    ]
    return max(reversed(found), key=lambda each: each[0])[1] if found else None


def fit_of(evidence: Evidence) -> Fit | None:
    fits, failure = evidence.last(Fits), evidence.failure
    if not (fits and failure):
        return None
    config = {each.name: each.value for each in fits.configuration.settings}
    needs = ((memory, size) for memory, size in fits.needs.items() if memory in failure.message)
    return next((Fit(advice_for(fits.configuration), config, *each) for each in needs), None)


@sentences.register
def _in_a_block_of_its_own(_fits: Fits, _evidence: Evidence) -> Iterator[str]:
    return iter(())
