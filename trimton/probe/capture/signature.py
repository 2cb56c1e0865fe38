"""The launch that compiles what a call of `triton.compile(ASTSource(...))` does."""

from __future__ import annotations

import re
from typing import Any

import torch
import triton.language as tl

from .. import releases
from .launch import Launch

_TORCH_NAMES = {"i1": "bool", "u1": "bool", "fp8e4nv": "float8_e4m3fn", "fp8e5": "float8_e5m2"}
_TORCH_NAMES |= {"fp8e4b8": "float8_e4m3fnuz", "fp8e5b16": "float8_e5m2fnuz"}
_KINDS = {"i": "int", "u": "uint", "fp": "float", "bf": "bfloat"}
# A launch tells these types from the value. The others need an annotation.
_SCALARS: dict[str, Any] = {"i32": 0, "i64": 1 << 32, "u64": 1 << 63, "fp32": 1.5, "i1": True, "u1": True}
_DESCRIPTOR = re.compile(r"tensordesc<(\w+)\[([\d, ]+)\]>")
_WIDE_BYTES = 1 << 31  # AMD's compiler is told of a tensor that is smaller

Path = tuple[int, ...]  # to a parameter, and into its tuples


def launch_of(source: Any, options: dict[str, Any], target: str) -> Launch | None:
    kernel = getattr(source, "fn", None)
    has_wide_pointers = target.startswith("gfx") and releases.source_has(releases.AMD_BACKEND, "pointer_range")
    try:
        arguments = _Arguments(source, has_wide_pointers)
        return Launch(kernel, (), {**options, **arguments.values}, arguments.annotations)
    except (AttributeError, ImportError, LookupError, TypeError, ValueError):  # it is IR, or wrong
        return None


class _Arguments:
    def __init__(self, source: Any, has_wide_pointers: bool) -> None:
        self._has_wide_pointers = has_wide_pointers
        self._names: list[str] = source.fn.arg_names
        self._constants = {self._path(key): value for key, value in source.constants.items()}
        self._hints = {self._path(key): hints for key, hints in _hints(source.attrs).items()}
        kinds = {self._path(key): kind for key, kind in source.signature.items()}
        self.values: dict[str, Any] = {}
        self.annotations: dict[str, str] = {}
        for index, name in enumerate(self._names):
            kind = kinds.get((index,))
            if (index,) in self._constants:
                self.values[name] = self._constants[index,]
                if index not in source.fn.constexprs:
                    self.annotations[name] = "constexpr"
            elif kind not in (None, "constexpr"):
                self.values[name] = self._value(kind, (index,))
                if isinstance(kind, str) and kind.isalnum() and kind not in _SCALARS:
                    self.annotations[name] = _spelt_out(kind)

    def _path(self, key: str | int | Path) -> Path:
        return key if isinstance(key, tuple) else (self._names.index(key) if isinstance(key, str) else key,)

    def _value(self, kind: Any, path: Path) -> Any:
        if path in self._constants:
            return tl.constexpr(self._constants[path])
        if isinstance(kind, tuple):
            items = [self._value(item, (*path, index)) for index, item in enumerate(kind)]
            return type(kind)(*items) if hasattr(kind, "_fields") else tuple(items)
        hints = self._hints.get(path, ())
        if found := _DESCRIPTOR.fullmatch(kind):
            from triton.tools.tensor_descriptor import TensorDescriptor  # since 3.4

            block = [int(size) for size in found[2].split(",")]
            return TensorDescriptor.from_tensor(torch.empty(block, dtype=_dtype(found[1]), device="meta"), block)
        if kind.startswith("*"):
            dtype = _dtype(kind[1:].removeprefix("k"))
            is_wide = self._has_wide_pointers and "tt.pointer_range" not in hints
            tensor = torch.empty(_WIDE_BYTES // dtype.itemsize + 16 if is_wide else 16, dtype=dtype, device="meta")
            return tensor if "tt.divisibility" in hints else tensor[1:]
        value = _SCALARS.get(kind, 0 if kind[0] in "iu" else 1.5)
        return value + (16 if "tt.divisibility" in hints else 3) if type(value) is int else value


def _hints(attrs: Any) -> dict[Any, list[str]]:
    if isinstance(attrs, dict):
        return {path: [name for name, _ in hints] for path, hints in attrs.items()}
    divisible = getattr(attrs, "divisible_by_16", None) or getattr(attrs, "divisibility_16", ())  # up to 3.2
    return {index: ["tt.divisibility"] for index in divisible}


def _dtype(kind: str) -> Any:
    return getattr(torch, _TORCH_NAMES.get(kind) or _spelt_out(kind))


def _spelt_out(kind: str) -> str:
    return re.sub(r"^[a-z]+", lambda letters: _KINDS[letters[0]], kind)
