"""The objects of `torch.cuda`."""

from __future__ import annotations

import contextlib
import types
from typing import Any

import torch

from ..card import card
from ..patching import returning
from .contents import contents
from .placement import GPU, names_gpu

_NOTHING = staticmethod(returning(None))


class Handle(contextlib.nullcontext, contextlib.ContextDecorator):  # type: ignore[type-arg]
    """A stream, an event or a graph. Work is done at once here, so there is nothing to order, await or replay."""

    cuda_stream = cuda_event = stream_id = device_index = priority = 0
    device = GPU
    synchronize = record = wait = wait_event = wait_stream = _NOTHING
    capture_begin = capture_end = replay = reset = pool = register_generator_state = _NOTHING
    cudaProfilerStart = cudaProfilerStop = _NOTHING
    is_capturing = staticmethod(returning(False))
    query = staticmethod(returning(True))
    elapsed_time = staticmethod(contents.measuring(1.0))

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        super().__init__(self)

    def record_event(self, event: Any = None) -> Any:
        return event or Handle()


_HostGenerator: Any = torch.Generator


class _AnyGenerator(type(_HostGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, _HostGenerator)


class Generator(_HostGenerator, metaclass=_AnyGenerator):  # type: ignore[misc]
    device = GPU
    get_offset = staticmethod(returning(0))
    set_offset = _NOTHING

    def __new__(cls, device: Any = "cpu") -> Any:
        return super().__new__(cls) if names_gpu(device) else _HostGenerator(device)

    def __init__(self, device: Any = "cpu") -> None:
        pass


class Properties(types.SimpleNamespace):
    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        super().__init__(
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
            clock_rate=1_700_000,
            memory_clock_rate=1_600_000,
            memory_bus_width=5120,
            is_integrated=0,
            is_multi_gpu_board=0,
            uuid="simulated",
        )
