"""Carries lineage through torch's own operators."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ..detections import Writer
from ..origins import calling_line
from ..simulated.contents import contents
from ..watch import watch
from . import differences
from .checks import Checks
from .lineage import Lineage, lineage_of, merged, set_lineage, with_extremes

MOST_INDICES = 1 << 22
_INDICES = (torch.int16, torch.int32, torch.int64)
_STEPWISE = {"argmax", "argmin", "topk", "sort", "round", "floor", "ceil", "sign", "lt", "le", "gt", "ge"}
_BREAKING_TIES = {"topk", "kthvalue", "median", "mode"}  # in another way than a card does
_CONVERTING = {"_to_copy", "to", "copy_"}


class Operators:
    def __init__(self, checks: Checks) -> None:
        self._checks = checks
        self._draws = 0

    def follow(self, func: Any, name: str, inputs: list[Any], results: list[Any]) -> None:
        parents = [] if name.endswith("_like") or name.startswith("new_") else list(map(lineage_of, inputs))
        lineage = merged(parents)
        if torch.Tag.nondeterministic_seeded in func.tags and not contents.on_host and "attention" not in name:
            lineage, self._draws = replace(lineage, draws=lineage.draws | 1 << self._draws), self._draws + 1
        if name in _STEPWISE and inputs[0].is_floating_point():
            lineage = replace(lineage, is_stepwise=True)
        if name in _BREAKING_TIES and _may_tie(inputs[0], results[0]):
            lineage = replace(lineage, is_random=True)
        if name in _CONVERTING and _overflows(inputs[-1], results[0]):
            contents.forget(results[0])  # a card saturates, and the host does not
        differences.follow(self._checks, name, inputs, results, has_kernel=bool(lineage.steps))
        for tensor in (each for each in results if each.layout == torch.strided):
            set_lineage(tensor, _of_result(tensor, name, lineage, parents))


def _may_tie(values: Any, chosen: Any) -> bool:
    """In a narrow type, a card's random numbers may tie where the host's do not."""
    if values.dtype not in (torch.float32, torch.float64):
        return True
    axis = next((at for at, (old, new) in enumerate(zip(values.shape, chosen.shape, strict=False)) if old != new), -1)
    ordered = np.sort(np.atleast_1d(values.detach().numpy()).swapaxes(axis, -1))
    return bool((ordered[..., 1:] == ordered[..., :-1]).any())


def _overflows(source: Any, result: Any) -> bool:
    is_integer = not (result.is_floating_point() or result.is_complex() or result.dtype == torch.bool)
    if not (is_integer and source.is_floating_point() and source.layout == torch.strided) or contents.on_host:
        return False
    most = 2.0 ** (63 if result.element_size() == 8 else 31)
    return not contents.is_unknown(source) and not bool((source.detach().float().abs() < most).all())


def _of_result(tensor: Any, name: str, lineage: Lineage, parents: list[Lineage]) -> Lineage:
    if tensor.is_floating_point():
        return replace(lineage, coarsest=min(lineage.coarsest, _mantissa(tensor.dtype)))
    count = tensor.untyped_storage().nbytes() // tensor.element_size()
    if tensor.dtype not in _INDICES or not tensor.numel() or count > MOST_INDICES or contents.is_unknown(tensor):
        return lineage
    if "empty" in name:
        return lineage
    ends, line = map(int, torch.aminmax(tensor)), functools.partial(calling_line, watch.project)
    written: Any = [(value, lambda value=value: Writer(f"aten.{name}", value, line())) for value in ends]
    before = lineage_of(tensor) if tensor.numel() < count else Lineage()
    return with_extremes(lineage, written, tensor.as_strided([count], [1], 0).numpy(), parents, before)


@functools.cache
def _mantissa(dtype: Any) -> int:
    try:
        return -round(math.log2(torch.finfo(dtype).eps))
    except RuntimeError:  # packed, with two values in a byte
        return 1
