# Triton 3.9.0 on gfx942: pass failure in tritonamdgpu-prepare-if-combining
import torch
import triton
import triton.language as tl


@triton.jit
def kernel(ptr, n):
    if n > 0:
        x = tl.load(ptr)
    else:
        x = 0
    acc = 0
    for _ in range(n):
        acc = x
    if n > 0:
        tl.store(ptr, acc)


def test_tritonamdgpu_prepare_if_combining_pass_failure(device="cuda"):
    ptr = (torch.arange(1, device=device) % 7 + 1).to(torch.int32)
    kernel[(1,)](ptr, 2)
    torch.testing.assert_close(ptr.cpu(), torch.tensor([1]), rtol=0, atol=0, check_dtype=False)
