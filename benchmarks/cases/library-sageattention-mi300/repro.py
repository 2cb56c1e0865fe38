import torch
from sageattention import sageattn

q, k, v = (torch.randn(1, 4, 512, 128, device="cuda", dtype=torch.float16) for _ in range(3))
sageattn(q, k, v, is_causal=True)
