"""Tells a sweep's new failures and gaps from those that an earlier one had."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from trimton.diagnosis.essence import essence_of
from trimton.intake.text import decode
from trimton.model.errors import BadInput
from trimton.probe.sweep.pytest_hooks import NOT_RUN
from trimton.runner.records import read_record
from trimton.sweep.claims import subject
from trimton.sweep.document import FILE_NAME, Cell, Gap, Mended, Occurrence, Outcome, Sweep
from trimton.sweep.observing import NOT_ALL_RAN

MOST_BYTES = 256 << 20


def read_baseline(path: Path) -> Sweep:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise BadInput(f"The baseline {path} is larger than {MOST_BYTES >> 20} MB.")
        return read_record(Sweep, json.loads(decode(path.name, content)))
    except OSError as error:
        raise BadInput(f"Cannot read the baseline {path}: {error.strerror}.") from None
    except (RecursionError, ValueError):
        raise BadInput(f"The baseline {path} is not the {FILE_NAME} of an earlier sweep.") from None


def compared(sweep: Sweep, baselines: Sequence[Sweep]) -> Sweep:
    earlier = [cell for baseline in baselines for cell in baseline.cells]
    pairs = [(cell, _counterparts(cell, earlier)) for cell in sweep.cells]
    sweep = replace(sweep, cells=tuple(_with_known(cell, before) for cell, before in pairs))
    groups = (
        replace(group, is_known=all(each.is_known for _, each in sweep.occurrences(group))) for group in sweep.failures
    )
    lacking = [cell.name for cell, before in pairs if not before]
    notes = [f"The baseline has nothing on {'; '.join(lacking)}."] if lacking and baselines else []
    mended = tuple(each for cell, before in pairs for each in _mended(cell, before))
    return replace(sweep, failures=tuple(groups), mended=mended, notes=(*sweep.notes, *notes))


def _counterparts(cell: Cell, earlier: Sequence[Cell]) -> list[Cell]:
    """Those of the same release or, failing that, those that were "newest" in their day."""
    same_gpu = [each for each in earlier if each.gpu == cell.gpu]
    return [each for each in same_gpu if each.triton == cell.triton] or [
        each for each in same_gpu if each.asked == cell.asked
    ]


def _with_known(cell: Cell, before: Sequence[Cell]) -> Cell:
    failures = {_identity(failure) for each in before for failure in each.failures}
    gaps = {_gist(gap) for each in before for gap in each.gaps}
    if _not_run([cell]) - _not_run(before):
        gaps = {gist for gist in gaps if not gist[1].endswith(NOT_ALL_RAN)}
    return replace(
        cell,
        failures=tuple(replace(each, is_known=_identity(each) in failures) for each in cell.failures),
        gaps=tuple(replace(gap, is_known=_gist(gap) in gaps) for gap in cell.gaps),
    )


def _not_run(cells: Sequence[Cell]) -> set[str]:
    return {test for cell in cells for test, state in cell.tests.items() if state == NOT_RUN}


def _mended(cell: Cell, before: Sequence[Cell]) -> Iterator[Mended]:
    """Only what was seen to work. One that is no longer reached may still fail."""
    compiled = {(each.identity[0], each.name) for each in cell.kernels if each.outcome is Outcome.COMPILED}
    passed = {("", test) for test, state in cell.tests.items() if state == "passed"}
    whole = {("", "")} if not (cell.gaps or cell.failures) else set()
    failing = {_identity(each)[1] for each in cell.failures}
    for (_, what), failure in {_identity(each): each for old in before for each in old.failures}.items():
        was_rerun = all(cell.tests.get(test) in ("passed", "failed") for test in failure.tests)
        if what in (compiled | passed | whole) - failing and was_rerun:
            yield Mended(cell.name, failure)


def _identity(failure: Occurrence) -> tuple[str, tuple[str, str]]:
    return failure.signature, subject(failure.origin, next(iter(failure.tests), None))


def _gist(gap: Gap) -> tuple[str | None, str]:
    return gap.test, essence_of(re.sub(r"(?<=\.py):\d+", "", gap.message))
