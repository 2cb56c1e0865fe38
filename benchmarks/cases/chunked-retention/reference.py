import triton
import triton.language as tl


@triton.jit
def kernel():
    a = tl.zeros([64, 64], tl.float32)
    print("", tl.dot(a, a, tl.dot(a, a)))


kernel[(1,)](num_warps=8)
