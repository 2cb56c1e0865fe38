"""How much an operator would compute, told from its arguments before it runs."""

from __future__ import annotations

import itertools
import math
from typing import Any

MULTIPLICATIONS_PER_ELEMENT = 32  # that take as long as one element of anything else, in half precision
_PRODUCTS = ("mm", "convolution", "convolution_backward", "attention", "attention_for_cpu", "for_cpu_backward")


def elements_of(name: str, args: Any, inputs: list[Any]) -> int:
    sizes = [tensor.numel() for tensor in inputs]
    return max(sum(sizes), _broadcast(inputs), _requested(name, args), _gathered(name, inputs), _product(name, inputs))


def _broadcast(inputs: list[Any]) -> int:
    axes = list(itertools.zip_longest(*(reversed(tensor.shape) for tensor in inputs), fillvalue=1))
    return math.prod(map(max, axes)) if all(len({1, *sizes}) <= 2 for sizes in axes) else 0


def _requested(name: str, args: Any) -> int:
    if name in ("arange", "randperm", "linspace", "eye"):
        bounds = [int(abs(arg)) for arg in args if isinstance(arg, int | float) and math.isfinite(arg)]
        steps = bounds[0] + bounds[1] if name == "arange" and len(bounds) == 3 else None
        return max(bounds, default=0) ** (2 if name == "eye" else 1) if steps is None else steps // max(bounds[2], 1)
    shape = next((arg for arg in args if isinstance(arg, list) and all(type(size) is int for size in arg)), [])
    return 0 if name.endswith("pad_nd") else int(math.prod(shape)) * (args[0].numel() if name == "repeat" else 1)


def _gathered(name: str, inputs: list[Any]) -> int:
    if name not in ("embedding", "index", "index_select") or len(inputs) != 2 or not inputs[0].dim():
        return 0
    table, indices = inputs
    is_mask = "bool" in str(indices.dtype)
    return 0 if is_mask else int(indices.numel() * math.prod(table.shape[1:]))


def _product(name: str, inputs: list[Any]) -> int:
    matrices = [tensor for tensor in inputs if tensor.dim() > 1]
    if not name.endswith(_PRODUCTS) or len(matrices) < 2:
        return 0
    left, right = matrices[-2:] if name.endswith("mm") and not name.startswith("_") else matrices[:2]
    width = right.shape[-1] if name.endswith("mm") else right.shape[-2] if "conv" not in name else right.shape[0] * 9
    return int(left.numel() * width // max(1, min(left.shape[-1], MULTIPLICATIONS_PER_ELEMENT)))
