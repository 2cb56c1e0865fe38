"""The host's autocast stands in for the GPU's, so that kernels get the dtypes that they would get there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ..patching import around

# Only the GPU's autocast runs these in single precision.
_WIDENED = {
    *("acos", "asin", "cosh", "sinh", "tan", "erfinv", "exp", "expm1", "log", "log10", "log1p", "log2", "softplus"),
    *("pow", "__pow__", "__rpow__", "reciprocal", "rsqrt", "sum", "cumsum", "cumprod", "logsumexp", "dist", "norm"),
    *("softmax", "log_softmax", "layer_norm", "group_norm", "rms_norm", "normalize", "cosine_similarity"),
}
_is_enabled = torch.is_autocast_cpu_enabled if torch.__version__ < "2.4" else lambda: torch.is_autocast_enabled("cpu")


def widened(name: str, args: Any) -> Any:
    if name not in _WIDENED or not _is_enabled():
        return args
    is_narrow = [isinstance(arg, torch.Tensor) and arg.dtype in (torch.half, torch.bfloat16) for arg in args]
    return [arg.float() if narrow else arg for arg, narrow in zip(args, is_narrow, strict=True)]


def _begin(init: Callable[..., None], mode: Any, device_type: str, dtype: Any = None, *a: Any, **k: Any) -> None:
    if device_type == "cuda":
        device_type, dtype = "cpu", dtype or (torch.get_autocast_gpu_dtype() if _is_enabled() else torch.half)
    init(mode, device_type, dtype, *a, **k)


def _ask_host(ask: Callable[[str], Any], device_type: str = "cuda") -> Any:
    return ask("cpu" if device_type == "cuda" else device_type)


def install() -> None:
    around(torch.amp.autocast_mode.autocast, "__init__", _begin)
    if hasattr(torch, "get_autocast_dtype"):
        around(torch, "is_autocast_enabled", _ask_host)
        around(torch, "get_autocast_dtype", _ask_host)
        torch.get_autocast_gpu_dtype = torch.get_autocast_dtype
    else:
        torch.is_autocast_enabled = torch.is_autocast_cpu_enabled
        torch.get_autocast_gpu_dtype = torch.get_autocast_cpu_dtype
