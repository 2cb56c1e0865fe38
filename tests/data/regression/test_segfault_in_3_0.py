# Triton 3.0.0 on sm_80: compiler segfault in convert-triton-gpu-to-llvm
import torch
import triton
import triton.language as tl


@triton.jit
def kernel(ptr):
    x = (tl.load(ptr + tl.arange(0, 1024)) > 0).reshape(32, 32) * 1.0
    print("", tl.dot(x, x))


def test_convert_triton_gpu_to_llvm_segfault(device="cuda"):
    kernel.warmup(torch.empty(1, device=device), grid=(1,))
