import torch
from fla.ops import parallel_attn

q, k, v = (torch.randn(1, 512, 2, 256, device="cuda", dtype=torch.float16) for _ in range(3))
parallel_attn(q, k, v)
