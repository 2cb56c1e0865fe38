# Triton 3.1.0 on sm_90: compiler segfault in tritongpu-optimize-thread-locality
import torch
import triton
import triton.language as tl


@triton.jit
def kernel(ptr):
    acc = tl.zeros((1, 1), tl.float32)
    for _ in range(2):
        tl.store(ptr, tl.sum(tl.sum(acc, 0)))
        acc += 1


def test_tritongpu_optimize_thread_locality_segfault(device="cuda"):
    ptr = torch.full((1,), 42.0, device=device)
    kernel[(1,)](ptr)
    torch.testing.assert_close(ptr.cpu().double(), torch.tensor([1.0]), rtol=0.002, atol=0.002, check_dtype=False)
