import torch
import triton
import triton.language as tl


@triton.jit
def kernel(p, go):
    x = tl.load(p + tl.arange(0, 512))
    while go:
        go = False
        x += x
    print("", x)


kernel[(1,)](torch.empty(1, device="cuda"), True)
