import torch
from liger_kernel.transformers.functional import liger_fused_neighborhood_attention

q, k, v = (torch.randn(2, 2, 64, 32, device="cuda", dtype=torch.bfloat16) for _ in range(3))
liger_fused_neighborhood_attention(q, k, v)
