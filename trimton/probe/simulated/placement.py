"""Tensors that say they are on the GPU. All really live in host memory.

Host tensors are the marked ones, because gradients are made out of Python's sight, and are nearly always the GPU's.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device as default_device
from torch.overrides import TorchFunctionMode

from ..patching import around
from .contents import Arithmetic, contents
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
        if func in _NO_TENSORS_MADE:
            return func(*args, **kwargs)
        if (handler := _HANDLERS.get(func)) and not args[0].is_meta:
            return handler(*args, **kwargs)
        inputs = list(tensors_in((args, kwargs)))
        if contents.answers_check(func, inputs):
            return True
        return _call_placed(func, args, kwargs, inputs)


def _call_placed(func: Any, args: Any, kwargs: dict[str, Any], inputs: list[Any]) -> Any:
    device = kwargs.get("device")
    if device is None and not inputs and func in default_device._device_constructors():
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
    Tensor.type_as: lambda tensor, other: _to(tensor, other),
    Tensor.pin_memory: _pin,
    Tensor.is_pinned: lambda tensor, *_args: is_pinned(tensor),
    Tensor.record_stream: lambda _tensor, _stream: None,
}
_NO_TENSORS_MADE = {
    torch.device,
    torch._C._nn._parse_to,
    Tensor.grad.__get__,
    Tensor.shape.__get__,
    Tensor.dtype.__get__,
    Tensor.data_ptr,
    Tensor.stride,
}
_MAY_ALIAS = {torch.as_tensor, torch.asarray}


def _with_placement(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with Placement():
        return function(*args, **kwargs)


def _in_new_thread(function: Callable[..., Any], *args: Any) -> Any:
    with Arithmetic():
        return _with_placement(function, *args)


def _made_on_host(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    tensor = function(*args, **kwargs)
    mark(tensor, "host")
    return tensor


def _define_custom_op(init: Callable[..., None], definition: Any, *args: Any, **kwargs: Any) -> None:
    init(definition, *args, **kwargs)
    register = definition.register_kernel
    definition.register_kernel = lambda devices, fn=None, /: _register_kernel(register, devices, fn)


def _register_kernel(register: Callable[..., Any], devices: Any, fn: Callable[..., Any] | None) -> Any:
    if fn is None:
        return lambda fn: _register_kernel(register, devices, fn)
    if devices is None or "cuda" in devices:
        register(None, lambda *args, **kwargs: _with_placement(fn, *args, **kwargs))
    return fn


def install() -> None:
    Placement().__enter__()
    Arithmetic().__enter__()
    # A mode is off while it handles a call, and belongs to one thread. These all run the user's code out of its reach.
    around(torch.autograd.function.BackwardCFunction, "apply", _with_placement)
    around(threading.Thread, "_bootstrap_inner", _in_new_thread)
    if custom_ops := sys.modules.get("torch._library.custom_ops"):
        around(custom_ops.CustomOpDef, "__init__", _define_custom_op)
    around(torch, "from_numpy", _made_on_host)
    # This mode may sit above ours or below it. It is not needed: `_call_placed` reads the default device.
    default_device.DeviceContext.__torch_function__ = lambda _mode, func, _types, args=(), kwargs=None: func(
        *args, **(kwargs or {})
    )
