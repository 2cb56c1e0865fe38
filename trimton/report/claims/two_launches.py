"""The sentences about the script with the launch that writes a bad value and the one that fails on it."""

from collections.abc import Iterator

from trimton.model.evidence import Evidence
from trimton.model.trial import TWO_LAUNCHES_NAME
from trimton.problems.device.findings import BothLaunches
from trimton.report.claims.notes import sentences


@sentences.register
def _both(both: BothLaunches, _evidence: Evidence) -> Iterator[str]:
    yield (
        f"In {TWO_LAUNCHES_NAME}, `{both.producer}` writes the value on which `{both.consumer}` fails. "
        "It failed this way in each fresh process, and passed without the first launch."
    )
    if both.is_carried:
        yield "There an assignment stands for the code that carries the value from one launch to the other."
