"""Hands the comparisons of torch and Triton to `Checks`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
import triton.testing
from torch.testing._comparison import TensorLikePair

from ..patching import around
from .checks import Checks


class Comparing:
    def __init__(self, checks: Checks) -> None:
        self._checks = checks

    def install(self) -> None:
        around(TensorLikePair, "_compare_regular_values_close", self._compare_values)
        around(triton.testing, "assert_close", self._assert_close)
        for owner in (torch, torch.Tensor):
            around(owner, "allclose", self._allclose)
            around(owner, "equal", self._equal)

    def _compare_values(self, compare: Callable[..., None], pair: Any, actual: Any, expected: Any, **how: Any) -> None:
        self._assert(lambda: compare(pair, actual, expected, **how), actual, expected, how["rtol"], how["atol"])

    def _assert_close(
        self, check: Callable[..., None], x: Any, y: Any, atol: Any = None, rtol: Any = None, **k: Any
    ) -> None:
        call = functools.partial(check, x, y, atol, rtol, **k)
        if (
            all(isinstance(each, torch.Tensor) for each in (x, y))
            and x.shape == y.shape
            and not any(map(callable, (atol, rtol)))
        ):
            return self._assert(call, x, y, rtol or 0, 1e-2 if atol is None else atol)
        return call()

    def _assert(self, check: Callable[[], None], actual: Any, expected: Any, rtol: float, atol: float) -> None:
        errors = []

        def is_close() -> bool:
            try:
                check()
            except (AssertionError, torch.testing._comparison.ErrorMeta) as error:
                errors.append(error)
            return not errors

        if not self._checks.holds(actual, expected, rtol, atol, is_close, raises=True):
            raise errors[0]

    def _allclose(
        self, call: Any, input: Any, other: Any, rtol: Any = 1e-5, atol: Any = 1e-8, *a: Any, **k: Any
    ) -> bool:
        return self._checks.holds(
            input, other, rtol, atol, lambda: call(input, other, rtol, atol, *a, **k), raises=False
        )

    def _equal(self, call: Callable[..., bool], input: Any, other: Any) -> bool:
        is_equal = call(input, other)
        return input.shape == other.shape and self._checks.holds(input, other, 0, 0, lambda: is_equal, raises=False)
