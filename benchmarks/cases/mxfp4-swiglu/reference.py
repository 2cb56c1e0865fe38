import triton
import triton.language as tl


@triton.jit
def kernel():
    a = tl.zeros((32, 32), tl.uint8)
    s = tl.zeros((64, 1), tl.uint8)
    print("", tl.dot_scaled(a, None, "e4m3", a, s, "e2m1", rhs_k_pack=False))


kernel[(1,)]()
