"""Follows a check that is written by hand, such as `(a - b).abs().max() < 0.01`, until Python reads its outcome."""

from __future__ import annotations

import functools
from typing import Any

import torch

from ..detections import WrongValues
from ..origins import calling_line
from ..simulated.contents import contents
from ..simulated.marks import mark, mark_of
from ..watch import watch
from .checks import MARGIN, Checks, judge, on_host
from .lineage import lineage_of, set_lineage

TOLERANCE = 0.05  # the check's own is not seen
_MEASURING = {"eq", "ne", "isclose", "mse_loss", "dist"}
# A difference is an error only once its size is taken. Any other is just part of a formula.
_SIZES = {"abs", "pow", "square", "norm", "linalg_vector_norm", "max", "amax", "count_nonzero", "any"}
_KEEPING = {"_to_copy", "to", "clone", "div", "index", "masked_select", "nan_to_num"}
_READS = {"_local_scalar_dense", "item", "is_nonzero"}


class Difference:
    def __init__(self, first: Any, second: Any = None) -> None:
        """With no second, the first is tested for NaN or infinity."""
        self._pair = first, second
        self._line = calling_line(watch.project)

    @functools.cached_property
    def wrong(self) -> WrongValues | None:
        first, second = self._pair
        if second is None:
            with on_host():
                set_lineage(second := first.detach().float().nan_to_num(0, 0, 0), lineage_of(first))
        return judge(first, second, TOLERANCE / MARGIN, None, self._line)


def follow(checks: Checks, name: str, inputs: list[Any], results: list[Any], has_kernel: bool) -> None:
    """`has_kernel` says that one is behind the inputs."""
    if not has_kernel or torch._C._current_graph_task_id() >= 0 or any(map(contents.is_unknown, inputs)):
        difference, is_error = None, False
    else:
        difference, is_error = _of_result(name.rstrip("_"), inputs, is_in_place=name.endswith("_"))
    if difference and is_error and name in _READS:
        checks.note_verdict(difference.wrong)
    note: Any = difference and (difference, is_error)
    for tensor in results:
        mark(tensor, "difference", note)


def _of_result(name: str, inputs: list[Any], is_in_place: bool) -> tuple[Difference | None, bool]:
    notes = [note for each in inputs if (note := mark_of(each, "difference"))]
    if errors := [note for note in notes if note[1]]:
        return errors[0]  # type: ignore[no-any-return]
    is_with_itself = len(inputs) == 2 and inputs[0] is inputs[1]
    if name in ("isnan", "isinf", "isfinite") or (name in ("eq", "ne") and is_with_itself):
        return Difference(inputs[0]), True
    if name in (*_MEASURING, "sub") and len(inputs) == 2 and inputs[0].shape == inputs[1].shape and not is_in_place:
        return Difference(*inputs), name != "sub"
    is_size = name in _SIZES or (name == "mul" and is_with_itself)
    return (notes[0][0], is_size) if notes and (is_size or name in _KEEPING) else (None, False)
