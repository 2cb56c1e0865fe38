import triton
import triton.language as tl


@triton.jit
def kernel():
    print("", tl.zeros([1], tl.float8e4nv).to(tl.bfloat16))


kernel[(1,)]()
