import torch
import torch.nn.functional as F
from fla.ops import chunk_simple_gla

q, k, v = (torch.randn(1, 512, 2, 64, device="cuda", dtype=torch.bfloat16) for _ in range(3))
chunk_simple_gla(q, k, v, F.logsigmoid(torch.randn(1, 512, 2, device="cuda")))
