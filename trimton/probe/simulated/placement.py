"""Tensors that say they are on the GPU. All really live in host memory.

One that was made out of sight has no mark. It is taken for the GPU's, and no error rests on that.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device as default_device
from torch.overrides import TorchFunctionMode

from ..patching import around, returning
from . import autocast, comparisons, legacy_types, mixing, overrides
from .contents import contents
from .gaps import as_on_card
from .marks import is_marked, mark, place, side_of, side_of_result, tensors_in

GPU = torch.device("cuda", 0)
Tensor = torch.Tensor


def is_on_host(tensor: Any) -> bool:
    return is_marked(tensor, "host")


def is_pinned(tensor: Any) -> bool:
    return is_marked(tensor, "pinned")


def current_gpu() -> Any:
    return torch.device("cuda", contents.device_index) if contents.device_index else GPU


def names_gpu(device: Any) -> bool:
    if isinstance(device, torch.device):
        return bool(device.type == "cuda")
    return type(device) is int or (isinstance(device, str) and device.partition(":")[0] == "cuda")


class Placement(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(map(_has_own_function, types)) and torch._C._is_torch_function_enabled():
            return NotImplemented  # it then runs with this mode on, and its own calls come back here
        kwargs = dict(kwargs or {})
        if func in _PARSING_DEVICES and args and type(args[0]) is int:
            args = (f"cuda:{args[0]}", *args[1:])
        if func in _NO_TENSORS_MADE or _is_custom_operator(func):
            return func(*args, **kwargs)
        if (handler := _HANDLERS.get(func)) and not args[0].is_meta:
            return handler(*args, **kwargs)
        name, inputs = getattr(func, "__name__", ""), list(tensors_in((args, kwargs)))
        if complaint := mixing.refusal(func, name, args, kwargs, inputs):
            raise as_on_card(RuntimeError(complaint))
        if (verdict := comparisons.verdict(func, name, args, kwargs, inputs)) is not None:
            return verdict
        if name in _READS:
            _read(inputs[0], name, kwargs)
        return _call_placed(func, autocast.cast(name, args), kwargs, inputs)


def _has_own_function(kind: type[Any]) -> bool:
    is_torchs = kind.__module__.startswith("torch.") or kind is Tensor
    return not is_torchs and kind.__torch_function__ is not torch._C._disabled_torch_function_impl


def _read(tensor: Any, name: str, kwargs: dict[str, Any]) -> None:
    if name in _TO_NUMPY and side_of(tensor) is False and not kwargs.get("force") and not tensor.requires_grad:
        advice = "Use Tensor.cpu() to copy the tensor to host memory first."
        raise as_on_card(TypeError(f"can't convert cuda:0 device type tensor to numpy. {advice}"))
    if contents.is_unknown(tensor):
        contents.note_unknown_read(is_array=name in _TO_NUMPY)


def _is_custom_operator(func: Any) -> bool:
    """Its own kernel decides where its results are."""
    return isinstance(func, torch._ops.OpOverload | torch._ops.OpOverloadPacket) and not str(func).startswith("aten.")


def _call_placed(func: Any, args: Any, kwargs: dict[str, Any], inputs: list[Any]) -> Any:
    device = kwargs.get("device")
    # The default device's own mode sits below this one, and would ask for a real GPU.
    if device is None and default_device.CURRENT_DEVICE and func in default_device._device_constructors():
        device = kwargs["device"] = default_device.CURRENT_DEVICE
    is_factory = func in default_device._device_constructors() and not (args and _is_converted(func, args[0]))
    if device is None:
        on_host = True if is_factory or not inputs else side_of_result(inputs[:1] if _is_like(func) else inputs)
    else:
        on_host = not names_gpu(device)
        args = [_moved(arg, on_host) if func in _MAY_ALIAS and isinstance(arg, Tensor) else arg for arg in args]
    if names_gpu(device):
        kwargs["device"] = "cpu"
    _check_generator(kwargs.get("generator"), on_host)
    pinned = kwargs.pop("pin_memory", False)
    with contents.computing(bool(on_host)):
        result = func(*args, **kwargs)
    results = list(tensors_in(result))
    for tensor in results:
        if on_host is not None and (device is not None or is_factory or _is_like(func)):
            mark(tensor, "host", on_host)
        if pinned:
            mark(tensor, "pinned")
        if func in _CONVERTING and any(map(contents.is_unknown, inputs)):  # no operator reads a list's tensors
            contents.forget(tensor)
    place(results, on_host)
    if func in _GIVING_LENGTHS:
        mark(results[1], "host")
    return result


def _is_converted(func: Any, data: Any) -> bool:
    """Any other tensor among a factory's arguments is only a number."""
    return func in _CONVERTING and (isinstance(data, Tensor) or func is torch.nested.nested_tensor)


def _is_like(func: Any) -> bool:
    """Its result is where its first argument is, wherever the data comes from."""
    return func in (Tensor.new_tensor, Tensor.new_full, Tensor.__deepcopy__)


def _check_generator(generator: Any, on_host: bool | None) -> None:
    wanted = "cpu" if on_host else "cuda"
    if generator is not None and on_host is not None and (found := generator.device.type) != wanted:
        raise as_on_card(RuntimeError(f"Expected a '{wanted}' device type for generator but found '{found}'"))


def _moved(tensor: Any, to_host: bool) -> Any:
    if is_on_host(tensor) == to_host:
        return tensor
    with contents.computing(on_host=False), overrides.suspended():
        copy = tensor.clone()
    mark(copy, "host", to_host)
    if copy.grad_fn and side_of(tensor) is not None:
        copy.grad_fn.register_hook(functools.partial(_move_back, not to_host))
    return copy


def _move_back(to_host: bool, gradients: Any, _received: Any) -> Any:
    with torch._C.DisableTorchFunction():
        return tuple(each if each is None else _moved(each, to_host) for each in gradients)


def _says_host(tensor: Any) -> bool:
    on_host = side_of(tensor)
    contents.guessed_device |= on_host is None
    return bool(on_host)


def _gradient(tensor: Any) -> Any:
    place(tensors_in(gradient := tensor.grad), side_of(tensor))
    return gradient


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
    if result is not tensor and (side_of(tensor) is not None or not isinstance(device, torch.dtype | None)):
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
    caller = sys._getframe(2).f_globals.get("__name__", "")
    if not (is_on_host(tensor) or contents.is_launching or caller.startswith(_CHECKING_ALIGNMENT)):
        contents.expose(tensor)
    return tensor.data_ptr()


def _pin(tensor: Any, *_args: Any) -> Any:
    if side_of(tensor) is False:
        raise as_on_card(RuntimeError(f"cannot pin '{_type(tensor)}' only dense CPU tensors can be pinned"))
    copy = tensor.clone()
    mark(copy, "host")
    mark(copy, "pinned")
    return copy


_HANDLERS: dict[Any, Callable[..., Any]] = {
    Tensor.device.__get__: lambda tensor: tensor.device if _says_host(tensor) else current_gpu(),
    Tensor.is_cuda.__get__: lambda tensor: not _says_host(tensor),
    Tensor.is_cpu.__get__: _says_host,
    Tensor.get_device: lambda tensor: -1 if _says_host(tensor) else contents.device_index,
    Tensor.grad.__get__: _gradient,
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
    Tensor.set_,
    Tensor.shape.__get__,
    Tensor.dtype.__get__,
    Tensor.stride,
    torch.ops.aten.set_.source_Storage_storage_offset,
    torch.ops.aten.set_.source_Storage,
}
_MAY_ALIAS = {torch.as_tensor, torch.asarray}
_CONVERTING = {*_MAY_ALIAS, torch.tensor, torch.nested.nested_tensor}
_GIVING_LENGTHS = {torch._pack_padded_sequence, torch._pad_packed_sequence}
_CHECKING_ALIGNMENT = ("torch._inductor", "triton.tools.tensor_descriptor")
_TO_NUMPY = {"numpy", "__array__"}
_READS = {"tolist", "__dlpack__", *_TO_NUMPY}  # that no operator carries out


def _made_on_host(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    tensor = function(*args, **kwargs)
    mark(tensor, "host")
    return tensor


def install() -> None:
    around(torch, "from_numpy", _made_on_host)
    Tensor.record_stream = returning(None)
