"""Tests in which a failing launch means different things."""

import contextlib

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def doubled(x):
    return x * 2


@triton.jit
def fill(p, N: tl.constexpr):
    tl.store(p + tl.arange(0, N), doubled(tl.load(p + tl.arange(0, N))))


@triton.jit
def aborts(p):  # LLVM ends the process
    x = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=Z,r", [tl.load(p)], tl.float32, True, 1)
    tl.store(p, x)


@triton.jit
def undefined(p):
    tl.store(p, nowhere)


@triton.autotune([triton.Config({"N": size}) for size in (64, 16, 32)], key=[])
@triton.jit
def tuned(p, N: tl.constexpr):
    tl.static_assert(N < 64)
    tl.store(p + tl.arange(0, N), 1.0)


@triton.jit
def never_launched(p):
    tl.store(p, 1.0)


def ones():
    return torch.ones(64, device="cuda")


@contextlib.contextmanager
def on_device():
    with torch.cuda.device(0):
        yield


fill[(1,)](ones(), 4)  # while the tests are collected


def test_values():
    fill[(1,)](x := ones(), 64)
    torch.testing.assert_close(x, 2 * ones())
    assert torch.allclose(x, 2 * ones())


def test_raises():
    with pytest.raises(triton.CompilationError, match="power of 2"):
        fill[(1,)](ones(), 48)


def test_fallback():
    try:
        fill[(1,)](ones(), 24)
    except triton.CompilationError:
        fill[(1,)](ones(), 32)


@pytest.mark.xfail(strict=True)
def test_xfail():
    fill[(1,)](ones(), 12)


@pytest.mark.skip
def test_skipped():
    never_launched[(1,)](ones())


def test_reads_its_kernel():
    assert ".entry fill" in fill[(1,)](ones(), 16).asm["ptx"]


def test_tuned():
    tuned[(1,)](ones())
    assert tuned.best_config.kwargs == {"N": 16}


def test_goes_on():
    with contextlib.suppress(Exception):
        aborts[(1,)](ones())
    x = ones().requires_grad_()
    x.register_hook(lambda gradient: undefined[(1,)](gradient) and None)
    with on_device():
        x.sum().backward()
    fill[(1,)](ones(), 8)


def test_cannot_run():
    import a_cuda_extension
