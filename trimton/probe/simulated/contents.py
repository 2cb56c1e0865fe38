"""What simulated tensors hold.

Small ones are computed for real, since scripts derive shapes and launches from them. What a kernel would have
written is unknown. So is what would take too long or too much memory: it gets zero pages that are never touched.
"""

from __future__ import annotations

import contextlib
import math
import mmap
import resource
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from ..journal import Journal
from .marks import is_marked, mark, tensors_in

LARGE_ELEMENTS = 1 << 24
LARGE_MULTIPLICATIONS = 1 << 29  # about a second in half precision, which many processors emulate
# Many tensors of middling size add up, so past this much memory far smaller ones count as large.
CROWDED_KIB = 2 << 20
LARGE_ELEMENTS_WHEN_CROWDED = 1 << 14
_MAP_NORESERVE = 0x4000

_CHECKS = {"allclose", "equal"}
_READS = {"item", "tolist", "numpy", "is_nonzero", "nonzero", "unique", "masked_select", "bincount"}
_READS |= {"__array__", "__bool__", "__contains__", "__float__", "__index__", "__int__"}
_PRODUCTS = ("mm", "convolution", "attention")
_MEMORYLESS = {"_unsafe_view", "set_", "resize_", "_local_scalar_dense", "lift_fresh"}


class Contents:
    unknown_was_read = False

    def start(self, journal: Journal) -> None:
        self._journal = journal
        self.unknown_was_read = False
        self.on_host = False
        self._launched = False

    def forget(self, tensor: Any) -> None:
        mark(tensor, "unknown")

    def is_unknown(self, tensor: Any) -> bool:
        return is_marked(tensor, "unknown")

    def answers_check(self, func: Any, inputs: list[Any]) -> bool:
        """Notes when unknown values reach Python, and says whether `func` compares them, which is taken to pass."""
        name = getattr(func, "__name__", "")
        if (name in _CHECKS or name in _READS) and any(map(self.is_unknown, inputs)):
            self.note_unknown_read()
            return name in _CHECKS
        return False

    def note_unknown_read(self) -> None:
        if not self.unknown_was_read:
            self.unknown_was_read = True
            self._journal.facts.append({"read_output": True})

    def note_launch(self) -> None:
        if not self._launched:
            self._launched = True
            self._journal.facts.append({"launched": True})

    def note_skipped(self, what: str) -> None:
        self._journal.facts.append({"skipped": what})

    @contextlib.contextmanager
    def computing(self, on_host: bool) -> Iterator[None]:
        """The host's own tensors are always real: a script that fills the host's memory must be seen to."""
        outer, self.on_host = self.on_host, on_host
        try:
            yield
        finally:
            self.on_host = outer


contents = Contents()


class Arithmetic(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports Dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__ if hasattr(func, "overloadpacket") else ""
        if getattr(func, "namespace", None) != "aten" or func.is_view or name in _MEMORYLESS:
            return func(*args, **kwargs)
        inputs = list(tensors_in((args, kwargs)))
        unknown = any(map(contents.is_unknown, inputs))
        if not contents.on_host and _is_large(name, args, inputs):
            with contextlib.suppress(RuntimeError):  # the result's shape depends on values
                return _without_values(func, args, kwargs)
        try:
            result = func(*args, **kwargs)
        except (RuntimeError, IndexError) as error:
            if not unknown and not _lacks_cpu_kernel(error):
                raise
            return _without_values(func, args, kwargs)
        for tensor in tensors_in(result):
            if "empty" in name and not contents.on_host and tensor.device.type == "cpu":
                tensor.untyped_storage().fill_(0)  # a kernel's unwritten output is then a valid index
            elif unknown and not name.endswith("_like") and not name.startswith("new_"):
                contents.forget(tensor)
        return result


def _lacks_cpu_kernel(error: Exception) -> bool:
    return isinstance(error, NotImplementedError) or "not implemented for" in str(error)


def _is_large(name: str, args: Any, inputs: list[Any]) -> bool:
    sizes = [tensor.numel() for tensor in inputs]
    if name.endswith(_PRODUCTS) and len(inputs) > 1 and max(sizes) * inputs[-1].shape[-1] > LARGE_MULTIPLICATIONS:
        return True
    elements = max(sum(sizes), _broadcast_size(inputs), _requested_size(name, args))
    if elements > LARGE_ELEMENTS_WHEN_CROWDED and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > CROWDED_KIB:
        return True
    return elements > LARGE_ELEMENTS


def _broadcast_size(inputs: list[Any]) -> int:
    if len({tensor.dim() for tensor in inputs}) != 1:
        return 0
    return int(math.prod(map(max, zip(*(tensor.shape for tensor in inputs), strict=True))))


def _requested_size(name: str, args: Any) -> int:
    if name in ("arange", "randperm", "linspace", "eye"):
        bounds = [abs(arg) for arg in args if isinstance(arg, int)]
        return max(bounds, default=0) ** (2 if name == "eye" else 1)
    shape = next((arg for arg in args if isinstance(arg, list) and all(type(size) is int for size in arg)), [])
    return int(math.prod(shape)) * (args[0].numel() if name == "repeat" else 1)


def _without_values(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Gives results of the right shape and type, by running `func` on the meta device."""
    originals = {}

    def to_meta(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            twin = torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device="meta")
            originals[id(twin)] = value
            return twin
        return torch.device("meta") if isinstance(value, torch.device) else value

    def from_meta(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        tensor = originals[id(value)] if id(value) in originals else _blank_like(value)
        contents.forget(tensor)
        return tensor

    meta_args, meta_kwargs = tree_map(to_meta, (args, kwargs))
    return tree_map(from_meta, func(*meta_args, **meta_kwargs))


def _blank_like(meta: Any) -> Any:
    size = max(meta.untyped_storage().nbytes(), 1)
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
    storage = torch.frombuffer(pages, dtype=torch.uint8).untyped_storage()
    return torch.empty(0, dtype=meta.dtype).set_(storage, meta.storage_offset(), meta.shape, meta.stride())
