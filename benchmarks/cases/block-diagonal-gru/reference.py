import triton
import triton.language as tl


@triton.jit
def kernel():
    a = tl.arange(0, 16)[None] * 1.0
    print("", tl.dot(a[None], a.T[None]))


kernel[(1,)]()
