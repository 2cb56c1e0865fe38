"""Forward and backward of Liger's operations, in bfloat16 as models use them."""

import pytest
import torch
from liger_kernel.transformers import functional as liger

ROWS, WIDTH, CLASSES = 64, 1024, 4096


def normal(*shape):
    return torch.randn(*shape, device="cuda", dtype=torch.bfloat16, requires_grad=True)


def labels():
    return torch.randint(0, CLASSES, (ROWS,), device="cuda")


OPERATIONS = {
    "rms_norm": lambda: liger.liger_rms_norm(normal(ROWS, WIDTH), normal(WIDTH), 1e-6),
    "layer_norm": lambda: liger.liger_layer_norm(normal(ROWS, WIDTH), normal(WIDTH), normal(WIDTH), 1e-6),
    "group_norm": lambda: liger.liger_group_norm(normal(4, 16, 64), normal(16), normal(16), 16, 4, 1e-6),
    "swiglu": lambda: liger.liger_swiglu(normal(ROWS, WIDTH), normal(ROWS, WIDTH)),
    "geglu": lambda: liger.liger_geglu(normal(ROWS, WIDTH), normal(ROWS, WIDTH)),
    "softmax": lambda: liger.liger_softmax(normal(ROWS, WIDTH)),
    "dyt": lambda: liger.liger_dyt(normal(ROWS, WIDTH), normal(1), normal(WIDTH), normal(WIDTH)),
    "rope": lambda: liger.liger_rope(normal(2, 8, 64, 64), normal(2, 2, 64, 64), normal(1, 64, 64), normal(1, 64, 64))[
        0
    ],
    "cross_entropy": lambda: liger.liger_cross_entropy(normal(ROWS, CLASSES) * 1, labels()),
    "neighborhood_attention": lambda: liger.liger_fused_neighborhood_attention(*(normal(2, 2, 64, 32) for _ in "qkv")),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_forward_and_backward(name):
    output = OPERATIONS[name]()
    output.backward(torch.ones_like(output))
