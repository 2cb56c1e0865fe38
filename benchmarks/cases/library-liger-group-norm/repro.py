import torch
from liger_kernel.transformers.functional import liger_group_norm

shapes = ((4, 16, 64), (16,), (16,))
x, weight, bias = (torch.randn(each, device="cuda", dtype=torch.bfloat16, requires_grad=True) for each in shapes)
liger_group_norm(x, weight, bias, 16, 4, 1e-6).backward(torch.ones_like(x))
