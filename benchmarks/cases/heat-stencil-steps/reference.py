import triton


@triton.jit
def kernel(n):
    while n:
        n = 0


kernel[(1,)](1)
