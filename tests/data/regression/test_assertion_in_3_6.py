# Triton 3.6.0 on sm_90: compiler assertion in convert-triton-gpu-to-llvm
import torch
import triton
import triton.language as tl


@triton.jit
def kernel(ptr):
    x = tl.zeros((32, 16), tl.float32)
    tl.store(ptr, tl.sum(tl.dot(x, tl.trans(x)) * tl.cumsum(tl.zeros((32, 1), tl.float32))))


def test_convert_triton_gpu_to_llvm_assertion(device="cuda"):
    ptr = torch.full((1,), 42.0, device=device)
    kernel[(1,)](ptr)
    torch.testing.assert_close(ptr.cpu().double(), torch.tensor([0.0]), rtol=0.02, atol=5e-05, check_dtype=False)
