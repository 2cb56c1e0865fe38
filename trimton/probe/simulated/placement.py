"""Tensors that say they are on the GPU. All really live in host memory.

Host tensors are the marked ones, because gradients are made out of Python's sight, and are nearly always the GPU's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device as default_device
from torch.overrides import TorchFunctionMode

from ..patching import around, returning
from . import autocast, legacy_types
from .contents import contents
from .marks import is_marked, mark, tensors_in

GPU = torch.device("cuda", 0)
Tensor = torch.Tensor


def is_on_host(tensor: Any) -> bool:
    return is_marked(tensor, "host")


def is_pinned(tensor: Any) -> bool:
    return is_marked(tensor, "pinned")


def names_gpu(device: Any) -> bool:
    if isinstance(device, torch.device):
        return bool(device.type == "cuda")
    return type(device) is int or (isinstance(device, str) and device.partition(":")[0] == "cuda")


class Placement(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func in _PARSING_DEVICES and args and type(args[0]) is int:
            args = (f"cuda:{args[0]}", *args[1:])
        if func in _NO_TENSORS_MADE or _is_custom_operator(func):
            return func(*args, **kwargs)
        if (handler := _HANDLERS.get(func)) and not args[0].is_meta:
            return handler(*args, **kwargs)
        name, inputs = getattr(func, "__name__", ""), list(tensors_in((args, kwargs)))
        if contents.answers_check(name, inputs):
            return True
        return _call_placed(func, autocast.widened(name, args), kwargs, inputs)


def _is_custom_operator(func: Any) -> bool:
    """Its own kernel decides where its results are."""
    return isinstance(func, torch._ops.OpOverload | torch._ops.OpOverloadPacket) and not str(func).startswith("aten.")


def _call_placed(func: Any, args: Any, kwargs: dict[str, Any], inputs: list[Any]) -> Any:
    device = kwargs.get("device")
    # The default device's own mode sits below this one, and would ask for a real GPU.
    if device is None and default_device.CURRENT_DEVICE and func in default_device._device_constructors():
        device = kwargs["device"] = default_device.CURRENT_DEVICE
    on_host = all(map(is_on_host, inputs)) if device is None else not names_gpu(device)
    if names_gpu(device):
        kwargs["device"] = "cpu"
        args = [_moved(arg, on_host) if func in _MAY_ALIAS and isinstance(arg, Tensor) else arg for arg in args]
    pinned = kwargs.pop("pin_memory", False)
    with contents.computing(on_host):
        result = func(*args, **kwargs)
    if on_host:
        for tensor in tensors_in(result):
            mark(tensor, "host")
            mark(tensor, "pinned", pinned or is_pinned(tensor))
    return result


def _moved(tensor: Any, to_host: bool) -> Any:
    if is_on_host(tensor) == to_host:
        return tensor
    with contents.computing(on_host=False):
        copy = tensor.clone()
    mark(copy, "host", to_host)
    return copy


def _to(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    to_host = is_on_host(tensor)
    device = kwargs.get("device", args[0] if args else None)
    if isinstance(device, Tensor):
        to_host = is_on_host(device)
    elif device is not None and not isinstance(device, torch.dtype):
        to_host = not names_gpu(device)
    if names_gpu(device) and "device" in kwargs:
        kwargs["device"] = "cpu"
    elif names_gpu(device):
        args = ("cpu", *args[1:])
    with contents.computing(to_host):
        result = _moved(tensor, to_host).to(*args, **kwargs)
    mark(result, "host", to_host)
    return result


def _type(tensor: Any, dtype: Any = None, *_args: Any, **_kwargs: Any) -> Any:
    if dtype is None:
        return tensor.type() if is_on_host(tensor) else tensor.type().replace("torch.", "torch.cuda.")
    if isinstance(dtype, torch.dtype):
        return _to(tensor, dtype)
    return _to(tensor, *legacy_types.meaning(dtype))


def _address(tensor: Any) -> Any:
    """A kernel may be handed it in a table, and write there."""
    if not is_on_host(tensor):
        contents.forget(tensor)
    return tensor.data_ptr()


def _pin(tensor: Any, *_args: Any) -> Any:
    copy = tensor.clone()
    mark(copy, "host")
    mark(copy, "pinned")
    return copy


_HANDLERS: dict[Any, Callable[..., Any]] = {
    Tensor.device.__get__: lambda tensor: tensor.device if is_on_host(tensor) else GPU,
    Tensor.is_cuda.__get__: lambda tensor: not is_on_host(tensor),
    Tensor.is_cpu.__get__: is_on_host,
    Tensor.get_device: lambda tensor: -1 if is_on_host(tensor) else 0,
    Tensor.cuda: lambda tensor, *_args, **_kwargs: _moved(tensor, to_host=False),
    Tensor.cpu: lambda tensor, *_args, **_kwargs: _moved(tensor, to_host=True),
    Tensor.to: _to,
    Tensor.type: _type,
    Tensor.data_ptr: _address,
    Tensor.type_as: lambda tensor, other: _to(tensor, other),
    Tensor.pin_memory: _pin,
    Tensor.is_pinned: lambda tensor, *_args: is_pinned(tensor),
}
_PARSING_DEVICES = {torch.device, torch._C._nn._parse_to}
_NO_TENSORS_MADE = {
    *_PARSING_DEVICES,
    Tensor.grad.__get__,
    Tensor.shape.__get__,
    Tensor.dtype.__get__,
    Tensor.stride,
    torch.ops.aten.set_.source_Storage_storage_offset,
    torch.ops.aten.set_.source_Storage,
}
_MAY_ALIAS = {torch.as_tensor, torch.asarray}


def _made_on_host(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    tensor = function(*args, **kwargs)
    mark(tensor, "host")
    return tensor


def _restore(restore: Callable[..., Any], storage: Any, location: str) -> Any:
    """A loaded tensor counts as the GPU's, wherever it was saved from."""
    return storage if names_gpu(location) else restore(storage, location)


def install() -> None:
    around(torch, "from_numpy", _made_on_host)
    around(torch.serialization, "default_restore_location", _restore)
    Tensor.record_stream = returning(None)
