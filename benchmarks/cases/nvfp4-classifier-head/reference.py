import triton
import triton.language as tl


@triton.jit
def kernel():
    a = tl.zeros([16, 1], tl.float8e4nv)
    print("", tl.dot_scaled(a + a.T, a, "e4m3", a, None, "e4m3"))


kernel[(1,)]()
