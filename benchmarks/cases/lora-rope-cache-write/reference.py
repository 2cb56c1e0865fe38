import torch
import triton
import triton.language as tl


@triton.jit
def kernel(p, n):
    if n:
        if n > 0:
            return
        p += n
    print("", p)


kernel[(1,)](torch.empty(1, device="cuda"), 2)
