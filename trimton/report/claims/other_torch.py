"""Where the torch that ran was not the report's."""

from collections.abc import Iterator

from trimton.model.evidence import Evidence
from trimton.report.claims.notes import sentences
from trimton.runner.other_torch import OtherTorch


@sentences.register
def _among_the_assumptions(_torch: OtherTorch, _evidence: Evidence) -> Iterator[str]:
    return iter(())
