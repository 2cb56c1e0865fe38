import triton


@triton.jit
def kernel(n):
    return
    n = 0
    if n:
        return n


kernel[(1,)](2)
