"""Operations of flash-linear-attention, with a usual head and with a wide one."""

import torch
import torch.nn.functional as F
from fla.ops import chunk_simple_gla, fused_recurrent_delta_rule, parallel_attn


def heads(width, dtype, grad=True):
    return [torch.randn(1, 512, 2, width, device="cuda", dtype=dtype, requires_grad=grad) for _ in "qkv"]


def gate():
    return F.logsigmoid(torch.randn(1, 512, 2, device="cuda"))


def test_chunk_simple_gla():
    chunk_simple_gla(*heads(64, torch.bfloat16), gate())[0].sum().backward()


def test_fused_recurrent_delta_rule():
    fused_recurrent_delta_rule(*heads(64, torch.bfloat16), gate().exp().bfloat16())[0].sum().backward()


def test_parallel_attn_with_a_wide_head():
    parallel_attn(*heads(256, torch.float16, grad=False))
