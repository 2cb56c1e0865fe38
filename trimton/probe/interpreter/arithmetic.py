"""Mends the interpreter's arithmetic where it is wrong, and notes where a GPU need not agree with it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle

from .findings import Findings, Stop, Unsupported

KEPT_COMPARISONS = 2048
SHOWN_LANES = 8
TF32_MANTISSA = 10
OVERFLOW = "32-bit overflow"
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
Method = Callable[..., Any]


class Arithmetic:
    """Each public method wraps the builder's of that name."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._comparisons: deque[tuple[str, Any, Any]] = deque(maxlen=KEPT_COMPARISONS)

    def binary_op(self, original: Method, left: Any, right: Any, operation: Any) -> Any:
        self._findings.check_time()
        dtype = left.dtype.scalar
        if dtype.is_bf16():  # it is held as 16-bit integers, on which the interpreter would compute
            result = self.binary_op(original, _widened(left), _widened(right), operation)
            return result if operation in _COMPARISONS else self._rounded(_narrowed(result.data))
        if dtype.is_fp8():
            raise Unsupported("it computes in fp8")
        result = original(left, right, operation)
        if operation in _COMPARISONS:
            self._comparisons.append((operation.__name__, left.data, right.data))
        elif dtype.is_floating():
            self._rounded(result)
        elif operation in (np.add, np.subtract, np.multiply):
            self._check_range(left.data, right.data, operation, result.data)
        elif (
            operation in (np.left_shift, np.right_shift)
            and (right.data.astype(np.uint64) >= 8 * right.data.itemsize).any()
        ):
            self._findings.hazards.add("a shift past the width")
        return result

    def cast_impl(self, original: Method, source: Any, wanted: Any) -> Any:
        source = _widened(source)
        if wanted.scalar.is_bf16():
            return self._rounded(_narrowed(source.data.astype(np.float32)))
        if source.dtype.scalar.is_floating() and not wanted.scalar.is_floating():
            self._findings.hazards.add("floats become integers")
        return self._rounded(original(source, wanted))

    def create_fp_to_fp(self, original: Method, source: Any, wanted: Any, rounding: Any) -> Any:
        return self._rounded(original(source, wanted, rounding))

    def create_dot(self, original: Method, left: Any, right: Any, total: Any, precision: Any, *rest: Any) -> Any:
        if left.dtype.scalar.is_fp8() or (left.dtype.scalar.is_fp32() and "IEEE" not in str(precision)):
            self._findings.coarsest = min(self._findings.coarsest, TF32_MANTISSA)
        return self._rounded(original(_widened(left), _widened(right), total, precision, *rest))

    def create_fma(self, original: Method, *operands: Any) -> Any:
        result = original(*map(_widened, operands))
        return self._rounded(_narrowed(result.data) if operands[-1].dtype.scalar.is_bf16() else result)

    def create_masked_load(
        self, original: Method, pointers: Any, mask: Any, other: Any, *rest: Any, **named: Any
    ) -> Any:
        if other is None and not mask.data.all():
            self._findings.hazards.add("masked lanes are left unset")
        return original(pointers, mask, other, *rest, **named)

    def create_assume(self, _original: Method, condition: Any) -> None:
        if not condition.data.all():
            self._findings.hazards.add("an assumption is false")

    def create_assert(self, _original: Method, condition: Any, message: str, *_place: Any) -> None:
        """The comparisons that a failing lane made tell this failure from any other of the same assert."""
        if condition.data.all():
            return
        shape, lanes = condition.data.shape, np.flatnonzero(condition.data == 0)[:SHOWN_LANES]
        evidence = {
            f"{np.broadcast_to(left, shape).flat[lane]} {name} {np.broadcast_to(right, shape).flat[lane]}"
            for name, left, right in self._comparisons
            if left.size == 1 or left.shape == shape
            for lane in lanes
        }
        self._findings.add_fault("assert", subject=str(message), comparisons=sorted(evidence))
        raise Stop

    def _check_range(self, left: Any, right: Any, operation: Any, result: Any) -> None:
        if result.dtype == bool:
            self._findings.hazards.add("arithmetic on booleans")
        elif result.dtype == np.int32 and (operation(left, right, dtype=np.int64) != result).any():
            self._findings.hazards.add(OVERFLOW)

    def _rounded(self, result: Any) -> Any:
        if (dtype := result.dtype.scalar).is_floating():
            self._findings.coarsest = min(self._findings.coarsest, dtype.fp_mantissa_width)
        return result


def _widened(handle: Any) -> Any:
    if not handle.dtype.scalar.is_bf16():
        return handle
    return TensorHandle((handle.data.astype(np.uint32) << 16).view(np.float32), tl.float32)


def _narrowed(floats: Any) -> Any:
    """To the nearest bfloat16, ties to even."""
    bits = np.ascontiguousarray(floats, np.float32).view(np.uint32)
    rounded = np.where(np.isnan(floats), 0x7FC0, (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)
    return TensorHandle(rounded.astype(np.uint16), tl.bfloat16)


def bfloat16_constant(value: float) -> Any:
    return _narrowed(np.array([value], np.float32))
