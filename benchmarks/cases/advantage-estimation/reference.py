import torch
import triton
import triton.language as tl


@triton.jit
def kernel(p):
    tl.store(p, 0, cache_modifier=".cs", eviction_policy="evict_first")


kernel[(1,)](torch.empty(1, device="cuda"))
