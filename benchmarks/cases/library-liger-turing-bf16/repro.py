import torch
from liger_kernel.transformers.functional import liger_swiglu

a, b = (torch.randn(64, 1024, device="cuda", dtype=torch.bfloat16) for _ in range(2))
liger_swiglu(a, b)
