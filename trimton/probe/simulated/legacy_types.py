"""`torch.cuda.FloatTensor` and its like, which name a device and a dtype at once."""

from __future__ import annotations

from typing import Any

import torch

from ..patching import around


def meaning(kind: Any) -> tuple[str, Any]:
    name = kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}"
    return "cuda" if ".cuda." in name else "cpu", getattr(torch, name.rpartition(".")[2]).dtype


def _legacy_type(name: str, dtype: Any) -> type:
    def construct(_class: type, *args: Any, **_kwargs: Any) -> Any:
        is_shape = all(type(arg) is int for arg in args) or isinstance(args[0], torch.Size)
        return (torch.empty if is_shape else torch.tensor)(*args or [0], dtype=dtype, device="cuda")

    return type(name, (), {"__new__": construct, "__module__": "torch.cuda", "dtype": dtype, "is_cuda": True})


def _set_default(_original: Any, kind: Any) -> None:
    device, dtype = meaning(kind)
    torch.set_default_dtype(dtype)
    torch.set_default_device(device)


def install() -> None:
    around(torch, "set_default_tensor_type", _set_default)
    for name in [name for name in vars(torch.cuda) if name.endswith("Tensor") and name != "Tensor"]:
        setattr(torch.cuda, name, _legacy_type(name, getattr(torch, name).dtype))
