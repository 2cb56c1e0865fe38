"""Notes on a tensor's storage, so that views, `.data` and parameters share them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import torch


def mark(tensor: Any, name: str, value: bool = True) -> None:
    mark_storage(_storage(tensor), name, value)


def is_marked(tensor: Any, name: str) -> bool:
    return bool(mark_of(tensor, name))


def mark_of(tensor: Any, name: str) -> Any:
    return storage_mark(_storage(tensor), name)


def mark_storage(storage: Any, name: str, value: bool) -> None:
    if storage is not None:
        setattr(getattr(storage, "_untyped_storage", storage), f"trimton_{name}", value)


def storage_mark(storage: Any, name: str) -> bool | None:
    return getattr(getattr(storage, "_untyped_storage", storage), f"trimton_{name}", None)


def side_of(tensor: Any) -> bool | None:
    """True on the host, False on the GPU, and None for one that was made out of sight."""
    return storage_mark(_storage(tensor), "host")


def side_of_result(inputs: Iterable[Any]) -> bool | None:
    sides = {side_of(tensor) for tensor in inputs}
    return False if False in sides else True if sides == {True} else None


def place(results: Iterable[Any], on_host: bool | None) -> None:
    """Those that have a place keep it: they are arguments, or views of them."""
    for tensor in () if on_host is None else results:
        if side_of(tensor) is None:
            mark(tensor, "host", bool(on_host))


def _storage(tensor: Any) -> Any:
    if type(tensor) is not torch.Tensor and hasattr(type(tensor), "__tensor_flatten__"):
        with contextlib.suppress(AttributeError, IndexError):  # it is still being made
            return _storage(getattr(tensor, tensor.__tensor_flatten__()[0][0]))
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage() if torch._C._has_storage(tensor) else None


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, dict):
        yield from tensors_in(list(value.values()))
    elif isinstance(value, list | tuple) and not (len(value) > 64 and isinstance(value[0], int | float)):
        for item in value:
            yield from tensors_in(item)
