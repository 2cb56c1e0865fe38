"""Notes on a tensor's storage, so that views, `.data` and parameters share them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch


def mark(tensor: Any, name: str, value: bool = True) -> None:
    if (storage := _storage(tensor)) is not None:
        setattr(storage, f"trimton_{name}", value)


def is_marked(tensor: Any, name: str) -> bool:
    return getattr(_storage(tensor), f"trimton_{name}", False)


def _storage(tensor: Any) -> Any:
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
