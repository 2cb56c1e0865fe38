"""`torch.cuda` and its neighbours, answering for the simulated card."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable
from typing import Any

import torch

from ..card import card
from ..patching import around, returning
from .contents import contents
from .placement import GPU, names_gpu

_DOING_NOTHING = (
    "_lazy_init _sleep empty_cache init ipc_collect manual_seed manual_seed_all reset_accumulated_memory_stats "
    "reset_max_memory_allocated reset_peak_memory_stats seed seed_all set_device set_per_process_memory_fraction "
    "set_rng_state set_rng_state_all set_stream set_sync_debug_mode synchronize"
)
_ANSWERING_ZERO = (
    "_exchange_device _maybe_exchange_device current_device initial_seed max_memory_allocated max_memory_reserved "
    "memory_allocated memory_reserved"
)


class Handle(contextlib.nullcontext):  # type: ignore[type-arg]
    """A stream, an event or a graph. Work is done at once here, so there is nothing to order, await or replay."""

    cuda_stream = stream_id = device_index = 0
    device = GPU
    synchronize = record = wait = wait_event = wait_stream = staticmethod(returning(None))
    capture_begin = capture_end = replay = reset = pool = staticmethod(returning(None))
    query = staticmethod(returning(True))
    elapsed_time = staticmethod(returning(1.0))

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        super().__init__(self)

    def record_event(self, event: Any = None) -> Any:
        return event or Handle()


_HostGenerator: Any = torch.Generator


class Generator(_HostGenerator):  # type: ignore[misc]
    def __new__(cls, device: Any = "cpu") -> Any:
        return super().__new__(cls) if names_gpu(device) else _HostGenerator(device)

    def __init__(self, device: Any = "cpu") -> None:
        pass

    device = GPU


def _properties(_device: Any = None) -> Any:
    return types.SimpleNamespace(
        name=card.name,
        major=card.capability[0],
        minor=card.capability[1],
        gcnArchName=card.target if card.is_amd else card.name,
        multi_processor_count=card.processors,
        total_memory=card.memory,
        warp_size=card.warp_size,
        regs_per_multiprocessor=65536,
        max_threads_per_block=1024,
        max_threads_per_multi_processor=card.threads_per_processor,
        shared_memory_per_block=card.shared_memory if card.is_amd else 48 << 10,
        shared_memory_per_block_optin=card.shared_memory,
        shared_memory_per_multiprocessor=card.shared_memory + (0 if card.is_amd else 1024),
        L2_cache_size=40 << 20,
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid="simulated",
    )


def set_versions() -> None:
    torch.version.hip = "6.4.0" if card.is_amd else None
    torch.version.cuda = None if card.is_amd else "12.8"


def install() -> None:
    stream = Handle()
    cuda = vars(torch.cuda)
    cuda.update({name: returning(None) for name in _DOING_NOTHING.split()})
    cuda.update({name: returning(0) for name in _ANSWERING_ZERO.split()})
    cuda.update(dict.fromkeys(("Stream", "ExternalStream", "Event", "CUDAGraph", "graph", "stream"), Handle))
    cuda.update(
        is_available=lambda: True,
        device_count=lambda: 1,
        is_bf16_supported=returning(True),
        is_current_stream_capturing=returning(False),
        current_stream=returning(stream),
        default_stream=returning(stream),
        get_device_properties=_properties,
        get_device_name=lambda device=None: card.name,
        get_device_capability=lambda device=None: card.capability,
        get_arch_list=lambda: [card.target],
        get_rng_state=lambda device=None: torch.get_rng_state(),
        mem_get_info=lambda device=None: (card.memory, card.memory),
        memory_stats=returning({}),
    )
    vars(torch.cuda.nvtx).update(range_push=returning(0), range_pop=returning(0), mark=returning(None))
    torch._C._cuda_getCurrentRawStream = returning(0)
    torch.Generator = Generator
    _install_accelerator()
    _install_autocast()
    torch.compile = _compile


def _install_accelerator() -> None:
    if hasattr(torch, "accelerator"):
        shared = ("is_available", "device_count", "synchronize", "empty_cache", "current_stream")
        vars(torch.accelerator).update({name: getattr(torch.cuda, name) for name in shared})
        vars(torch.accelerator).update(
            current_accelerator=returning(torch.device("cuda")),
            current_device_index=returning(0),
            set_device_index=returning(None),
        )


def _install_autocast() -> None:
    """The host's autocast stands in for the GPU's, so that kernels get the dtypes that they would get there."""

    def init(original: Callable[..., None], mode: Any, device_type: str, dtype: Any = None, *a: Any, **k: Any) -> None:
        if device_type == "cuda":
            device_type, dtype = "cpu", dtype or torch.float16
        original(mode, device_type, dtype, *a, **k)

    around(torch.amp.autocast_mode.autocast, "__init__", init)
    for name in ("is_autocast_enabled", "get_autocast_dtype"):
        if hasattr(torch, name):
            around(torch, name, lambda ask, device_type="cuda": ask("cpu" if device_type == "cuda" else device_type))


def _compile(model: Any = None, **_options: Any) -> Any:
    """Inductor would generate kernels for the host, so the function runs eagerly and the verdict says so."""
    contents.note_skipped("torch.compile")
    return _compile if model is None else model
