import triton
import triton.language as tl


@triton.jit
def kernel():
    print("", tl.histogram(tl.zeros((1,), tl.uint8), 1))


kernel[(1,)]()
