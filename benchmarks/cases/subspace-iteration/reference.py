import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def kernel(p):
    x = p.load(p.shape)
    for i in range(2):
        print("", tl.dot(x, x))


kernel[(1,)](TensorDescriptor.from_tensor(torch.empty(64, 64, device="cuda"), [64, 64]))
