"""Compiles one kernel in the program's own process, so that not every child pays for the compiler's first use."""

import contextlib

import torch
import triton
import triton.language as tl


def kernel(p):  # type: ignore[no-untyped-def]  # Triton would read an annotation
    i = tl.arange(0, 64)
    tl.store(p + i, tl.exp(tl.load(p + i)) + tl.sum(tl.load(p + i), 0))


def warm_up() -> None:
    with contextlib.suppress(Exception):
        triton.jit(kernel).warmup(torch.float32, grid=(1,))
