"""A classifier head in NVFP4 that never writes the logits: each tile keeps its best class and its log-sum-exp."""

import torch
import triton
import triton.language as tl


@triton.jit
def e2m1_code(x):
    size = tl.abs(x)
    code = (size > 0.25).to(tl.uint8) + (size >= 0.75).to(tl.uint8) + (size > 1.25).to(tl.uint8)
    code += (size >= 1.75).to(tl.uint8) + (size > 2.5).to(tl.uint8) + (size >= 3.5).to(tl.uint8)
    return code + (size > 5.0).to(tl.uint8) + (x < 0).to(tl.uint8) * 8


@triton.jit
def quantize_kernel(x_ptr, codes_ptr, scales_ptr, stride_x, WIDTH: tl.constexpr, PER_GROUP: tl.constexpr):
    row = tl.program_id(0)
    x = tl.load(x_ptr + row * stride_x + tl.arange(0, WIDTH)).to(tl.float32).reshape(WIDTH // 16, 16)
    if PER_GROUP:
        scale = tl.maximum(tl.max(tl.abs(x), 1) / 6.0, 0.002).to(tl.float8e4nv)
        tl.store(scales_ptr + row * (WIDTH // 16) + tl.arange(0, WIDTH // 16), scale)
        x = x / scale.to(tl.float32)[:, None]
    else:
        scale = tl.maximum(tl.max(tl.abs(x)) / 6.0, 1e-6)
        tl.store(scales_ptr + row, scale)
        x = x / scale
    low, high = e2m1_code(x).reshape(WIDTH // 2, 2).split()
    tl.store(codes_ptr + row * (WIDTH // 2) + tl.arange(0, WIDTH // 2), low | (high << 4))


@triton.jit
def head_kernel(x_ptr, x_scale_ptr, w_ptr, w_scale_ptr, prior_ptr, best_ptr, label_ptr, lse_ptr,
                rows, classes, width, temperature, stride_x, stride_w, stride_s,
                BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr):
    m = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    tile = tl.program_id(1)
    n = tile * BLOCK_N + tl.arange(0, BLOCK_N)
    pairs = tl.arange(0, BLOCK_K // 2)
    groups = tl.arange(0, BLOCK_K // 16)

    logits = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for k in range(0, width, BLOCK_K):
        x = tl.load(x_ptr + m[:, None] * stride_x + (k // 2 + pairs)[None, :], mask=m[:, None] < rows, other=0)
        w = tl.load(w_ptr + (n % classes)[None, :] * stride_w + (k // 2 + pairs)[:, None])
        w_scale = tl.load(w_scale_ptr + (n % classes)[:, None] * stride_s + (k // 16 + groups)[None, :])
        # Features have one scale for the whole row, applied after the loop.
        logits = tl.dot_scaled(x, None, "e2m1", w, w_scale, "e2m1", logits)

    logits *= tl.load(x_scale_ptr + m, mask=m < rows, other=0.0)[:, None] / temperature
    logits += tl.load(prior_ptr + n, mask=n < classes, other=float("-inf"))[None, :]
    best, where = tl.max(logits, 1, return_indices=True)
    slot = m * tl.num_programs(1) + tile
    tl.store(best_ptr + slot, best, mask=m < rows)
    tl.store(label_ptr + slot, tile * BLOCK_N + where, mask=m < rows)
    tl.store(lse_ptr + slot, best + tl.log(tl.sum(tl.exp(logits - best[:, None]), 1)), mask=m < rows)


def quantize(x, per_group):
    rows, width = x.shape
    codes = torch.empty(rows, width // 2, dtype=torch.uint8, device=x.device)
    if per_group:
        scales = torch.empty(rows, width // 16, dtype=torch.float8_e4m3fn, device=x.device)
    else:
        scales = torch.empty(rows, device=x.device)
    quantize_kernel[(rows,)](x, codes, scales, x.stride(0), WIDTH=width, PER_GROUP=per_group)
    return codes, scales


def classify(features, weight, weight_scales, prior, temperature=0.07):
    x, x_scales = quantize(features, per_group=False)
    rows, classes = len(x), len(weight)
    tiles = triton.cdiv(classes, 64)
    best = torch.empty(rows, tiles, device="cuda")
    lse = torch.empty_like(best)
    labels = torch.empty_like(best, dtype=torch.int32)
    head_kernel[(triton.cdiv(rows, 32), tiles)](
        x, x_scales, weight, weight_scales, prior, best, labels, lse,
        rows, classes, features.shape[1], temperature, x.stride(0), weight.stride(0), weight_scales.stride(0),
        BLOCK_M=32, BLOCK_N=64, BLOCK_K=128, num_warps=4, num_stages=2,
    )
    top, tile = best.max(1)
    return labels.gather(1, tile[:, None])[:, 0], (top - lse.logsumexp(1)).exp()


if __name__ == "__main__":
    torch.manual_seed(6)
    prototypes = torch.randn(1000, 512, dtype=torch.bfloat16, device="cuda")
    weight, weight_scales = quantize(prototypes, per_group=True)
    features = torch.randn(100, 512, dtype=torch.bfloat16, device="cuda") / 512
    labels, confidence = classify(features, weight, weight_scales, torch.zeros(1000, device="cuda"))
    print(labels.shape, confidence.shape)
