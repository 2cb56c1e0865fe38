"""What each operation computes from one lane of each operand."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .lanes import from_bits, held, rounded, to_bits, unsigned, width_of
from .parser import Operation

Function = Callable[..., Any]


def _from_torch(function: Function) -> Function:
    return lambda data: function(torch.from_numpy(np.array(data))).numpy()


def _on_unsigned(function: Function) -> Function:
    return lambda left, right: function(unsigned(left), unsigned(right)).view(left.dtype)


def _high_product(left: Any, right: Any) -> Any:
    wide = np.uint64 if left.itemsize < 8 else object
    return (left.astype(wide) * right.astype(wide) >> _bits_of(left)).astype(left.dtype)


def _bits_of(data: Any) -> int:
    return int(8 * data.itemsize)


_MATH: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "cbrt")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "hypot", "copysign", "fmod")},
    **{name: getattr(np, name) for name in ("floor", "ceil", "trunc", "rint", "fabs", "abs", "fmin", "fmax")},
    **{name: getattr(np, name) for name in ("isnan", "isinf", "signbit", "nextafter")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{name: _from_torch(getattr(torch, name)) for name in ("erf", "erfc", "erfinv", "lgamma")},
    "rsqrt": lambda data: 1 / np.sqrt(data),
    "fma": lambda left, right, addend: left.astype(np.float64) * right + addend,
    "pow": np.power,
    "powi": np.power,
    "nearbyint": np.rint,
    "llrint": np.rint,
    "round": lambda data: np.trunc(data + np.copysign(np.float64(0.5), data)),
    "finite": np.isfinite,
    "divide": np.divide,
    "div_rn": np.divide,
    "fdiv_rn": np.divide,
    "absf": np.abs,
    "absi": np.abs,
}
_PLAIN: dict[str, Function] = {
    **{f"math.{name}": function for name, function in _MATH.items()},
    **{f"arith.{name}{kind}": f for name, f in (("add", np.add), ("sub", np.subtract)) for kind in "fi"},
    "arith.mulf": np.multiply,
    "arith.muli": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.negf": np.negative,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maxsi": np.maximum,
    "arith.minsi": np.minimum,
    "arith.maxui": _on_unsigned(np.maximum),
    "arith.minui": _on_unsigned(np.minimum),
    "arith.divsi": lambda left, right: (left - np.fmod(left, right)) // right,
    "arith.divui": _on_unsigned(np.floor_divide),
    "arith.remsi": np.fmod,
    "arith.remui": _on_unsigned(np.remainder),
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "arith.shrui": _on_unsigned(np.right_shift),
    "arith.extf": np.asarray,
    "arith.truncf": np.asarray,
    "arith.extui": unsigned,
    "arith.uitofp": unsigned,
    "arith.extsi": lambda data: -data.astype(np.int8) if data.dtype == bool else data,
    "arith.sitofp": lambda data: -data.astype(np.int8) if data.dtype == bool else data,
    "tt.precise_sqrt": np.sqrt,
    "tt.precise_divf": np.divide,
    "tt.mulhiui": _on_unsigned(_high_product),
}
_ON_BOOLEANS: dict[str, Function] = {"arith.addi": np.bitwise_xor, "arith.subi": np.bitwise_xor}
_ON_BOOLEANS["arith.trunci"] = lambda data: data & 1
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_COMPARISONS: dict[str, Function] = {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal}
_COMPARISONS |= {"gt": np.greater, "ge": np.greater_equal}
_SYMBOL = re.compile(r"__(?:nv|ocml|triton_hip)_(?:fast_)?(\w+?)(?:_f\d+)?")


def ufunc_of(operation: Operation) -> Any:
    """Where numpy can reduce with it."""
    function = _PLAIN.get(operation.name)
    return function if isinstance(function, np.ufunc) and operation.types[-1].element != "i1" else None


@functools.cache
def function_of(operation: Operation) -> Function | None:
    """None where that is not known."""
    name, first, result = operation.name, operation.types[0], operation.types[-1]
    if name in ("arith.cmpi", "arith.cmpf"):
        return _comparison(operation.keyword, is_float=name == "arith.cmpf")
    if name == "tt.addptr":
        width = np.int64(width_of(first.element))
        return lambda address, offset: address + offset.astype(np.int64) * width
    if name in ("tt.bitcast", "arith.bitcast"):
        return lambda data: data if first.is_pointer else from_bits(to_bits(data, first.element), result.element)
    function = (_ON_BOOLEANS.get(name) if result.element == "i1" else None) or _unrounded(operation)
    return (lambda *operands: rounded(function(*operands), result)) if function else None


def _unrounded(operation: Operation) -> Function | None:
    name = operation.name
    if name in ("arith.fptosi", "arith.fptoui"):
        return functools.partial(_to_integer, held(operation.types[-1]), name == "arith.fptosi")
    if name == "arith.trunci" or (name == "tt.fp_to_fp" and operation.attribute("rounding") != "rtz"):
        return lambda data: data
    if name == "tt.clampf":
        low, high = (np.maximum, np.minimum) if operation.attribute("propagateNan") == "all" else (np.fmax, np.fmin)
        return lambda data, least, most: high(low(data, least), most)
    if name == "tt.extern_elementwise" and (symbol := _SYMBOL.fullmatch(operation.attribute("symbol") or "")):
        return _MATH.get(symbol[1]) or (_MATH.get(symbol[1][:-1]) if symbol[1][-1] in "fd" else None)
    return _PLAIN.get(name)


def _comparison(predicate: str, is_float: bool) -> Function | None:
    if predicate in ("ord", "uno"):
        return lambda left, right: (np.isnan(left) | np.isnan(right)) == (predicate == "uno")
    if not (compare := _COMPARISONS.get(predicate[-2:])):
        return None
    if predicate == "one":
        return lambda left, right: (left < right) | (left > right)
    if not predicate.startswith("u"):
        return compare
    if is_float:
        return lambda left, right: compare(left, right) | np.isnan(left) | np.isnan(right)
    return lambda left, right: compare(unsigned(left), unsigned(right))


def _to_integer(dtype: Any, is_signed: bool, data: Any) -> Any:
    """As a card does: it saturates at 32 bits or 64, and takes NaN for 0."""
    wide = np.dtype(f"{'i' if is_signed else 'u'}{max(4, dtype.itemsize)}")
    most = np.nextafter(np.iinfo(wide).max + 1.0, 0)
    return np.clip(np.nan_to_num(data.astype(np.float64)), np.iinfo(wide).min, most).astype(wide)


def undefined_lanes(name: str, right: Any) -> Any:
    """Where the second operand leaves the result open."""
    if name in ("arith.divsi", "arith.divui", "arith.remsi", "arith.remui"):
        return right == 0
    return unsigned(right) >= _bits_of(right) if name in ("arith.shli", "arith.shrsi", "arith.shrui") else None


# An operand with this value decides the result alone. That is how lanes are masked off without a `where`.
ABSORBING = {"arith.mulf": 0, "arith.muli": 0, "arith.andi": 0, "arith.ori": -1, "arith.addf": -np.inf}
