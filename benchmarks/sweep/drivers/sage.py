"""SageAttention's Triton kernels."""

import pytest
import torch
from sageattention import sageattn


@pytest.mark.parametrize(("width", "is_causal"), [(64, False), (128, True)])
def test_attention(width, is_causal):
    sageattn(*(torch.randn(1, 4, 512, width, device="cuda", dtype=torch.float16) for _ in "qkv"), is_causal=is_causal)
