"""Stands in for Triton's GPU driver."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from .. import releases
from ..capture.launch import Launch
from ..card import card
from ..patching import returning
from . import placement
from .contents import contents
from .outputs import may_write
from .timing import time_config

_LAUNCHERS_OWN = 9  # arguments before the kernel's: the grid, the stream, metadata and hooks


class Utils:
    unload_module = set_printf_fifo_size = staticmethod(returning(None))
    fill_1d_tma_descriptor = fill_2d_tma_descriptor = staticmethod(returning(None))

    def get_device_properties(self, _device: int) -> dict[str, Any]:
        return {
            "max_shared_mem": card.shared_memory,
            "multiprocessor_count": card.processors,
            "max_num_regs": 65536,
            "max_threads_per_sm": card.threads_per_processor,
            "warpSize": card.warp_size,
            "arch": card.target,
            "sm_clock_rate": 1_700_000,
            "mem_clock_rate": 1_600_000,
            "mem_bus_width": 5120,
        }

    def load_binary(self, *_args: Any) -> tuple[int, ...]:
        return releases.loaded_binary()


class Launcher:
    def __init__(self, *_args: Any) -> None:
        pass

    def __call__(self, *args: Any, **_kwargs: Any) -> None:
        check_grid(args[:3])
        if not contents.is_launching:  # of a kernel that was compiled ahead of time
            _after_launch(args[_LAUNCHERS_OWN:], ())


class Driver:
    utils = Utils()
    backend, CUDA, HIP, binary_ext = 0, 0, 1, "cubin"  # read by Triton 2
    get_current_device = get_current_stream = staticmethod(returning(0))
    set_current_device = clear_cache = staticmethod(returning(None))
    is_active = staticmethod(returning(True))
    launcher_cls = Launcher

    def get_current_target(self) -> Any:
        return releases.make_target("hip" if card.is_amd else "cuda", card.arch, card.warp_size)

    def get_device_capability(self, _device: int = 0) -> tuple[int, int]:
        return card.capability

    def get_active_torch_device(self) -> Any:
        return placement.current_gpu()

    def get_device_interface(self) -> Any:
        return torch.cuda

    def get_benchmarker(self) -> Callable[..., Any]:
        return time_config

    def get_empty_cache_for_benchmark(self) -> Any:
        return torch.empty(1, device="cuda")

    def assemble_tensormap_to_arg(self, _info: Any, args: Any) -> Any:
        return args


def simulate(run: Callable[..., Any], launch: Launch) -> Any:
    contents.is_launching = True
    try:
        compiled = run(*launch.args, **launch.kwargs)
    finally:
        contents.is_launching = False
    pretend(launch, may_write(getattr(compiled, "asm", {}).get("ttir", "")))
    return compiled


def check_grid(sizes: Iterable[Any]) -> None:
    if any(isinstance(size, float) for size in sizes):
        raise TypeError("'float' object cannot be interpreted as an integer")


def pretend(launch: Launch, written: tuple[bool, ...]) -> None:
    named = [launch.kwargs[name] for name in launch.kernel.arg_names if name in launch.kwargs]
    _after_launch([*launch.args, *named], written)


def _after_launch(arguments: Iterable[Any], written: tuple[bool, ...]) -> None:
    """Does what a real launcher would, short of running the kernel."""
    contents.note_launch()
    tensors = list(_tensors(arguments))
    for position, tensor in tensors:
        if placement.is_on_host(tensor) and not placement.is_pinned(tensor) and tensor.numel():
            raise ValueError(f"Pointer argument (at {position}) cannot be accessed from Triton (cpu tensor?)")
    for index, (_, tensor) in enumerate(tensors):
        if len(written) != len(tensors) or written[index]:
            contents.forget(tensor)


def _tensors(arguments: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    for position, argument in enumerate(arguments):
        tensor = argument if isinstance(argument, torch.Tensor) else getattr(argument, "base", None)
        if isinstance(argument, tuple):
            yield from _tensors(argument)
        elif isinstance(tensor, torch.Tensor):
            yield position, tensor


def install() -> None:
    releases.set_driver(Driver())
