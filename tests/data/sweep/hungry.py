"""Kernels that need few and many registers. Prints what Triton says of each once it is loaded."""

import json

import torch
import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, K, B: tl.constexpr):
    at = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
    total = tl.zeros((B, B), tl.float32)
    for k in range(K):
        total = tl.dot(tl.load(a + at + k * B * B), tl.load(b + at + k * B * B), total)
    tl.store(c + at, total)


@triton.jit
def normalize(p, B: tl.constexpr):
    x = tl.sin(tl.load(p + tl.arange(0, B)))
    tl.store(p + tl.arange(0, B), x / tl.sum(x * x))


half, single = (torch.ones(1 << 17, device="cuda", dtype=dtype) for dtype in (torch.float16, torch.float32))
kernels = [matmul[(1,)](half, half, single, 4, size, num_warps=warps) for size, warps in ((32, 4), (128, 8), (128, 2))]
kernels += [normalize[(1,)](single, size, num_warps=warps) for size, warps in ((128, 4), (4096, 4), (8192, 1))]
torch.cuda.synchronize()
print(json.dumps([[each.metadata.shared, each.n_regs, each.n_spills] for each in kernels]))
