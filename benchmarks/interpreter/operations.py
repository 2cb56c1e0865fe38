"""A script for the benchmark: forward and backward of the operation that OPERATION names.

Sizes are not multiples of any block. Where torch has the operation, both results are checked against it.
"""

import importlib
import os

import torch
import torch.nn.functional as F
import triton

ROWS, WIDTH, CLASSES = 37, 200, 1003
B, T, H, D = 2, 100, 2, 32


def normal(*shape, dtype=torch.float32, scale=1.0):
    return (scale * torch.randn(*shape, device="cuda", dtype=dtype)).requires_grad_()


def labels(count=ROWS):
    found = torch.randint(0, CLASSES, (count,), device="cuda")
    found[3] = -100
    return found


def chances(*shape):
    return torch.randn(*shape, device="cuda").softmax(-1)


def logs(*shape):
    return chances(*shape).log().requires_grad_()


def liger(name):
    return getattr(importlib.import_module("liger_kernel.transformers.functional"), f"liger_{name}")


def fla(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"fla.{module}"), name)


def rms(x, weight, eps=1e-6, offset=0.0):
    return (x.float() * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype) * (offset + weight)


def rotated(q, k, cos, sin):
    return tuple(x * cos[:, None] + torch.cat([-x[..., D // 2 :], x[..., : D // 2]], -1) * sin[:, None] for x in (q, k))


def angles(*lead):
    half = torch.randn(*lead, T, D // 2, device="cuda")
    return torch.cat([half, half], -1).cos(), torch.cat([half, half], -1).sin()


def rows(count=1, dtype=torch.float32):
    return [normal(ROWS, WIDTH, dtype=dtype) for _ in range(count)]


def weights(count=1, dtype=torch.float32):
    return [normal(WIDTH, dtype=dtype) for _ in range(count)]


def heads(count=3):
    return [normal(B, T, H, D, dtype=torch.bfloat16, scale=0.2) for _ in range(count)]


def decay(*shape):
    return F.logsigmoid(torch.randn(*shape, device="cuda") + 2).requires_grad_()


def rate():
    return torch.rand(B, T, H, device="cuda", dtype=torch.bfloat16).requires_grad_()


def entropy(**options):
    return (
        [normal(ROWS, CLASSES), labels()],
        lambda *given: liger("cross_entropy")(*given, **options),
        lambda *given: F.cross_entropy(*given, **options),
    )


def head():
    return normal(CLASSES, WIDTH, scale=0.1)


def mhc(dtype=torch.bfloat16):
    return normal(2, 9, 4, 96, dtype=dtype)


BF16 = torch.bfloat16
# Each gives its inputs, the operation, and its reference if it has one.
LIGER = {
    "cross_entropy": entropy,
    "cross_entropy_smoothed": lambda: entropy(label_smoothing=0.1),
    "cross_entropy_weighted": lambda: entropy(weight=torch.rand(CLASSES, device="cuda")),
    "cross_entropy_softcap": lambda: (
        [normal(ROWS, CLASSES, dtype=BF16), labels()],
        lambda x, y: liger("cross_entropy")(x, y, softcap=5.0),
        lambda x, y: F.cross_entropy(5 * torch.tanh(x.float() / 5), y),
    ),
    "fused_linear_cross_entropy": lambda: (
        [*rows(), head(), labels()],
        liger("fused_linear_cross_entropy"),
        lambda x, w, y: F.cross_entropy(x @ w.T, y),
    ),
    "fused_linear_jsd": lambda: ([*rows(), head(), rows()[0].detach(), head().detach()], liger("fused_linear_jsd")),
    "fused_linear_kl_div": lambda: ([*rows(), head(), chances(ROWS, CLASSES)], liger("fused_linear_kl_div")),
    "geglu": lambda: (rows(2), liger("geglu"), lambda a, b: F.gelu(a, approximate="tanh") * b),
    "swiglu": lambda: (rows(2, BF16), liger("swiglu"), lambda a, b: F.silu(a) * b),
    "relu_squared": lambda: (rows(), liger("relu_squared"), lambda x: x.relu() ** 2),
    "softmax": lambda: (rows(), liger("softmax"), lambda x: x.softmax(-1)),
    "sparsemax": lambda: (rows(), liger("sparsemax")),
    "group_norm": lambda: (
        [normal(3, 12, 50), normal(12), normal(12)],
        lambda x, w, b: liger("group_norm")(x, w, b, 12, 4, 1e-6),
        lambda x, w, b: F.group_norm(x, 4, w, b, 1e-6),
    ),
    "layer_norm": lambda: (
        [*rows(), *weights(2)],
        lambda *given: liger("layer_norm")(*given, 1e-6),
        lambda x, w, b: F.layer_norm(x, [WIDTH], w, b, 1e-6),
    ),
    "rms_norm": lambda: ([*rows(1, BF16), *weights(1, BF16)], lambda x, w: liger("rms_norm")(x, w, 1e-6), rms),
    "rms_norm_gemma": lambda: (
        [*rows(), *weights()],
        lambda x, w: liger("rms_norm")(x, w, 1e-6, 1.0, "gemma"),
        lambda x, w: rms(x, w, offset=1.0),
    ),
    "modulated_rms_norm": lambda: ([*rows(), *weights(), *rows(2)], liger("modulated_rms_norm")),
    "fused_add_rms_norm": lambda: (
        [*rows(2), *weights()],
        lambda *given: liger("fused_add_rms_norm")(*given, 1e-6),
        lambda x, r, w: (rms(x + r, w), x + r),
    ),
    "poly_norm": lambda: ([*rows(), normal(3), normal(1)[0].detach().requires_grad_()], liger("poly_norm")),
    "dyt": lambda: ([*rows(), normal(1), *weights(2)], liger("dyt"), lambda x, a, g, b: g * torch.tanh(a * x) + b),
    "jsd": lambda: ([logs(ROWS, CLASSES), logs(ROWS, CLASSES).detach()], liger("jsd")),
    "kl_div": lambda: (
        [logs(ROWS, CLASSES), chances(ROWS, CLASSES)],
        lambda x, y: liger("kl_div")(x, y, reduction="batchmean"),
        lambda x, y: F.kl_div(x, y, reduction="batchmean"),
    ),
    "tvd": lambda: (
        [chances(ROWS, CLASSES).requires_grad_(), chances(ROWS, CLASSES)],
        lambda x, y: liger("tvd")(x, y, reduction="sum"),
        lambda x, y: (x - y).abs().sum() / 2,
    ),
    "rope": lambda: ([normal(B, 3, T, D), normal(B, 1, T, D), *angles(1)], liger("rope"), rotated),
    "qwen2vl_mrope": lambda: (
        [normal(B, 3, T, D), normal(B, 1, T, D), *angles(3, B)],
        lambda *given: liger("qwen2vl_mrope")(*given, [4, 6, 6]),
    ),
    "multi_token_attention": lambda: (
        [normal(2, 3, 21, 21), normal(3, 3, 3, 3), normal(3)],
        lambda *given: liger("multi_token_attention")(*given, padding=1),
    ),
    "fused_neighborhood_attention": lambda: (
        [normal(B, H, 50, D) for _ in "qkv"],
        liger("fused_neighborhood_attention"),
    ),
    "mhc_coeffs": lambda: (
        [mhc(), normal(384, 24, dtype=BF16, scale=0.02), normal(24), *(normal(()) for _ in range(3))],
        liger("mhc_coeffs"),
    ),
    "mhc_pre": lambda: ([mhc(), normal(2, 9, 4)], liger("mhc_pre")),
    "mhc_post_res": lambda: (
        [mhc(), normal(2, 9, 96, dtype=BF16), normal(2, 9, 4), normal(2, 9, 4, 4)],
        liger("mhc_post_res"),
    ),
}
FLA = {
    "chunk_gla": lambda: ([*heads(), decay(B, T, H, D)], fla("ops.gla.chunk_gla")),
    "fused_recurrent_gla": lambda: ([*heads(), decay(B, T, H, D)], fla("ops.gla.fused_recurrent_gla")),
    "chunk_simple_gla": lambda: (
        [*heads(), decay(B, T, H)],
        fla("ops.simple_gla.chunk_simple_gla"),
        fla("ops.simple_gla.fused_recurrent_simple_gla"),
    ),
    "chunk_retention": lambda: (heads(), fla("ops.retention.chunk_retention")),
    "chunk_delta_rule": lambda: (
        [*heads(), rate()],
        fla("ops.delta_rule.chunk_delta_rule"),
        fla("ops.delta_rule.fused_recurrent_delta_rule"),
    ),
    "chunk_gated_delta_rule": lambda: (
        [*heads(), decay(B, T, H), rate()],
        fla("ops.gated_delta_rule.chunk_gated_delta_rule"),
    ),
    "chunk_hgrn": lambda: (
        [normal(B, T, 72), decay(B, T, 72)],
        fla("ops.hgrn.chunk_hgrn"),
        fla("ops.hgrn.fused_recurrent_hgrn"),
    ),
    "parallel_attn": lambda: (
        heads(),
        fla("ops.attn.parallel_attn"),
        lambda *qkv: F.scaled_dot_product_attention(*(x.transpose(1, 2) for x in qkv), is_causal=True).transpose(1, 2),
    ),
    "chunk_rwkv6": lambda: ([*heads(), decay(B, T, H, D), normal(H, D, dtype=BF16)], fla("ops.rwkv6.chunk_rwkv6")),
    "chunk_kda": lambda: ([*heads(), decay(B, T, H, D), rate()], fla("ops.kda.chunk_kda")),
}


def compiled(function, *inputs):
    return list(inputs), torch.compile(function), function


def indices(limit, *shape):
    return torch.randint(0, limit, shape, device="cuda")


INDUCTOR = {
    "compiled_norm": lambda: compiled(
        lambda x, w, b: F.gelu(F.layer_norm(x, [3001], w, b)), normal(ROWS, 3001), normal(3001), normal(3001)
    ),
    "compiled_entropy": lambda: compiled(F.cross_entropy, normal(ROWS, CLASSES), labels()),
    "compiled_embedding": lambda: compiled(
        lambda w, at: F.embedding(at, w).tanh().sum(1), head(), indices(CLASSES, 9, 7)
    ),
    "compiled_scan": lambda: compiled(lambda x: x.cumsum(1) + x.logcumsumexp(0), *rows()),
    "compiled_long_scan": lambda: compiled(lambda x: x.cumsum(0), normal(70_001, scale=0.1)),
    "compiled_sort": lambda: compiled(lambda x: x.sort(1).values + x.max(0).values + x.argmin(1)[:, None], *rows()),
    "compiled_scatter": lambda: compiled(
        lambda x, at: x.scatter_add(1, at, x.exp()).gather(1, at), *rows(), indices(WIDTH, ROWS, WIDTH)
    ),
    "compiled_layout": lambda: compiled(
        lambda a, b: F.pad(torch.cat([a.T, b.T.flip(0)]), (3, 2)).roll(5, 0) * 2, *rows(2, BF16)
    ),
    "compiled_image": lambda: compiled(
        lambda x: F.interpolate(F.max_pool2d(x, 3, 2, 1), scale_factor=1.7, mode="bilinear"), normal(2, 3, 19, 23)
    ),
    "compiled_variance": lambda: compiled(lambda x: x.var() + x.erf().mean(), normal(300_007)),
}


def forward_and_backward(function, inputs):
    """Some operations work in place, on their inputs and on the gradients that they are given."""
    leaves = [each.detach().clone().requires_grad_(each.requires_grad) for each in inputs]
    found = function(*(each.clone() for each in leaves))
    outputs = [each for each in (found if isinstance(found, tuple) else [found]) if torch.is_tensor(each)]
    kept = [each.detach().clone() for each in outputs]
    slopes = [torch.arange(each.numel(), device="cuda").cos().view(each.shape).to(each.dtype) for each in outputs]
    torch.autograd.backward(outputs, slopes)
    return [*kept, *(each.grad for each in leaves if each.requires_grad)]


def main():
    # Every config compiles as fast as the next on a simulated GPU, and only the first is executed.
    autotune = triton.autotune
    triton.autotune = lambda configs, *args, **kwargs: autotune(list(configs)[:1], *args, **kwargs)
    inputs, function, *reference = (LIGER | FLA | INDUCTOR)[os.environ["OPERATION"]]()
    found = forward_and_backward(function, inputs)
    for got, wanted in zip(found, forward_and_backward(reference[0], inputs), strict=True) if reference else ():
        tolerance = 5e-2 if any(each.dtype == BF16 for each in inputs) else 1e-3
        torch.testing.assert_close(got.float(), wanted.float(), rtol=tolerance, atol=tolerance)
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
