import torch
import triton
import triton.language as tl


@triton.jit
def kernel(p):
    for i in range(9):
        a = tl.load(p)[None, None]
        print("", tl.dot(tl.dot(a, a), a))


kernel[(1,)](torch.empty(1, device="cuda"), num_stages=4)
