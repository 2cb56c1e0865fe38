import torch
from fla.ops import fused_recurrent_delta_rule

q, k, v = (torch.randn(1, 512, 2, 64, device="cuda", dtype=torch.bfloat16) for _ in range(3))
fused_recurrent_delta_rule(q, k, v, torch.rand(1, 512, 2, device="cuda", dtype=torch.bfloat16))
