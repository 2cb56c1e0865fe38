import torch
import triton
import triton.language as tl


@triton.jit
def kernel(p):
    x = (tl.load(p + tl.arange(0, 1024)) > 0).reshape(32, 32) * 1.0
    print("", tl.dot(x, x))


kernel[(1,)](torch.empty(1, device="cuda"))
