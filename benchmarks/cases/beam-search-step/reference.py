import triton
import triton.language as tl


@triton.jit
def kernel():
    tl.topk(tl.arange(0, 2), 1)


kernel[(1,)]()
