"""How a compile hang was reduced."""

from collections.abc import Iterator, Sequence

from trimton.model.evidence import Evidence
from trimton.model.observation import Code
from trimton.problems.compiler.hang import GrownBack, HeldToCost
from trimton.report.claims.notes import sentences


@sentences.register
def _held(held: HeldToCost, evidence: Evidence) -> Iterator[str]:
    if held.sizes:
        yield (
            f"The slow step's cost grows with a size, so the launch was reduced with {_in_place(held.sizes)}. "
            "launch.py was not run at its own size."
        )
    if not ((draft := evidence.drafts.get(Code.MINIMIZED)) and draft.confirmation):
        yield f"The script so far need only keep that step busy for {held.seconds:.2g} s. It was not seen to hang."


@sentences.register
def _grown(grown: GrownBack, _evidence: Evidence) -> Iterator[str]:
    if grown.repeats > 1:
        yield f"The result repeats its kernel's body {grown.repeats} times, in place of the code that was cut."
    if grown.sizes:
        yield f"The result hangs with {_in_place(grown.sizes)}."


def _in_place(sizes: Sequence[tuple[int, int]]) -> str:
    return " and ".join(f"{other} in place of {own}" for own, other in sizes)
