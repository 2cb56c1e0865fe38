import torch
import triton
import triton.language as tl


@triton.jit
def kernel(p):
    tl.atomic_cas(p, 0.0, 0.0)


kernel[(1,)](torch.empty(1, device="cuda"))
