"""Operators on simulated tensors.

Small ones are computed for real, since scripts derive shapes and launches from them. What would take too long or too
much memory gets zero pages that are never touched, and is unknown.
"""

from __future__ import annotations

import contextlib
import mmap
from typing import Any

import torch
import torch.utils._device as default_device
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from . import meta_device, overrides
from .contents import contents
from .cost import elements_of
from .gaps import doubt
from .marks import is_marked, mark, place, side_of_result, tensors_in
from .operator_errors import Cause, cause_of, check_card_has_kernel, is_surely_wrong

LARGE_ELEMENTS_AFTERWARDS = 1 << 14  # once the work that is allowed is done
RESIZABLE_BYTES = 2 << 30  # the kernel may refuse to promise more
_MAP_NORESERVE = 0x4000

_MEMORYLESS = {"_unsafe_view", "set_", "lift_fresh", "_reinterpret_tensor"}
_REVEALING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Arithmetic(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports Dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE):  # a DTensor works out its shapes so
            return func(*args, **kwargs)
        if isinstance(func, torch._ops.OpOverload) and any(hasattr(kind, "__tensor_flatten__") for kind in types):
            return NotImplemented  # the operators on what it wraps come back here
        name = func.overloadpacket.__name__ if hasattr(func, "overloadpacket") else ""
        if kernel := overrides.kernel_for(func, args, kwargs):
            return kernel(*args, **kwargs)
        if name == "lift_fresh":
            _place_new(args[:1])
        if getattr(func, "namespace", None) != "aten" or func.is_view or name in _MEMORYLESS:
            return func(*args, **kwargs)
        # Autograd asks for the device that a tensor is really on, which placement would take for a move to the host.
        with torch._C.DisableTorchFunction():
            inputs = list(tensors_in((args, kwargs)))
            if _is_on_meta(inputs, kwargs.get("device")) or any(tensor.is_nested for tensor in inputs):
                return func(*args, **kwargs)
            on_host = side_of_result(inputs)
            if on_host is False:
                check_card_has_kernel(name, inputs)
            result = _compute(func, name, args, kwargs, inputs)
            if inputs:
                place(tensors_in(result), on_host)
            else:
                _place_new(result)
            return result


def _place_new(result: Any) -> None:
    """`torch.Tensor(...)` and `torch.LongTensor(...)` are seen only here."""
    if contents.is_out_of_sight and not default_device.CURRENT_DEVICE and torch._C._current_graph_task_id() < 0:
        place((tensor for tensor in tensors_in(result) if tensor.numel()), on_host=True)


def _compute(func: Any, name: str, args: Any, kwargs: dict[str, Any], inputs: list[Any]) -> Any:
    unknown = any(map(contents.is_unknown, inputs))
    if unknown and _reveals_values(func, name, inputs):
        contents.note_unknown_read()
    written = list(tensors_in((args[:1] if name.endswith("_") else (), kwargs.get("out"))))
    if name == "native_batch_norm" and args[5]:  # in training it updates the running statistics
        written += tensors_in(args[3:5])
    if _is_too_costly(name, args, inputs, written) and not is_surely_wrong(name, inputs):
        with contextlib.suppress(RuntimeError):  # the result's shape depends on values, or the call is wrong
            return _without_values(func, args, kwargs, written)
    if name == "sort" and contents.follow and not contents.on_host and "values" not in kwargs:
        # A card keeps equal elements in order even unasked, but for short rows.
        options = dict(zip(("dim", "descending"), args[1:], strict=False))
        func, args, kwargs = torch.ops.aten.sort.stable, args[:1], {**options, **kwargs, "stable": True}
    try:
        result = func(*args, **kwargs)
    except (RuntimeError, IndexError) as error:
        if side_of_result(inputs) and not unknown:
            raise
        if (cause := cause_of(error, func, args, kwargs, unknown)) is Cause.CALL:
            raise
        if cause is Cause.VALUES and not unknown:
            contents.note_bad_values(f"aten.{name}. The host says: {str(error).splitlines()[0][:200]}")
        try:
            result = _without_values(func, args, kwargs, written)
        except Exception as second:
            # What the meta device refuses too is wrong on any device, unless it only lacks values or a kernel.
            is_confirmed = cause is not Cause.VALUES and not isinstance(second, NotImplementedError)
            raise (error if is_confirmed else doubt(error)) from None
        if cause is Cause.UNCLEAR and not unknown:
            raise doubt(error) from None
        return result
    _settle(results := [*tensors_in(result), *written], name, unknown)
    if contents.follow:
        contents.follow(func, name, inputs, results)
    return result


def _is_on_meta(inputs: list[Any], device: Any) -> bool:
    return bool(device.type == "meta" if device else inputs and inputs[0].is_meta)


def _settle(results: list[Any], name: str, unknown: bool) -> None:
    for tensor in results:
        if "empty" in name and not contents.on_host and tensor.layout == torch.strided:
            tensor.untyped_storage().fill_(0)  # a kernel's unwritten output is then a valid index
        elif unknown and not name.endswith("_like") and not name.startswith("new_"):
            contents.forget(tensor)


def _reveals_values(func: Any, name: str, inputs: list[Any]) -> bool:
    if name == "index":
        return any(index.dtype == torch.bool and contents.is_unknown(index) for index in inputs[1:])
    return not _REVEALING.isdisjoint(func.tags)


def _is_too_costly(name: str, args: Any, inputs: list[Any], written: list[Any]) -> bool:
    # Writing a column would touch every page.
    if any(is_marked(tensor, "blank") for tensor in written):
        return True
    if contents.on_host and not any(is_marked(tensor, "blank") for tensor in inputs):
        return False
    elements = elements_of(name, args, inputs)
    if elements > (contents.large_elements if contents.work < contents.work_elements else LARGE_ELEMENTS_AFTERWARDS):
        return True
    contents.work += elements
    return False


def _without_values(func: Any, args: Any, kwargs: dict[str, Any], written: list[Any]) -> Any:
    """Gives results of the right shape and type, by running `func` on the meta device."""
    meta_device.prepare()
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
        original = originals.get(id(value))
        if original is None:
            return _blank_like(value, torch.empty(0, dtype=value.dtype))
        return original if original.shape == value.shape else _blank_like(value, original)

    meta_args, meta_kwargs = tree_map(to_meta, (args, kwargs))
    result = tree_map(from_meta, func(*meta_args, **meta_kwargs))
    for tensor in (*tensors_in(result), *written):
        contents.forget(tensor)
    return result


def _blank_like(meta: Any, tensor: Any) -> Any:
    size = max(meta.untyped_storage().nbytes(), 1)
    if size <= LARGE_ELEMENTS_AFTERWARDS:
        storage = torch.zeros(size, dtype=torch.uint8).untyped_storage()
    elif size <= RESIZABLE_BYTES and torch.distributed.is_available() and torch.distributed.is_initialized():
        storage = torch.empty(size, dtype=torch.uint8).untyped_storage()  # FSDP frees a shard by resizing it
    else:
        pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
        storage = torch.frombuffer(pages, dtype=torch.uint8).untyped_storage()
    tensor.set_(storage, meta.storage_offset(), meta.shape, meta.stride())
    mark(tensor, "blank", size > LARGE_ELEMENTS_AFTERWARDS)
    return tensor
