import torch
import triton
import triton.language as tl


@triton.jit
def kernel(p, n):
    b = tl.make_block_ptr(p, 1, 1, 0, 1, 0)
    tl.store(tl.advance(b, 1) if n else b, 0.0)


kernel[(1,)](torch.empty(1, device="cuda"), 2)
