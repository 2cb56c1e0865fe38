# Cross attention from image latents to a text prompt, with Q and K in int8 (one scale per block of rows).
import math

import torch
import triton
import triton.language as tl

LOG2E = 1.4426950408889634


@triton.jit
def quantize_kernel(x_ptr, q_ptr, scale_ptr, length, multiplier, stride_h, stride_l, stride_sh,
                    ROWS: tl.constexpr, DIM: tl.constexpr):
    block, head = tl.program_id(0), tl.program_id(1)
    rows = block * ROWS + tl.arange(0, ROWS)
    offsets = head * stride_h + rows[:, None] * stride_l + tl.arange(0, DIM)[None, :]
    x = tl.load(x_ptr + offsets, mask=rows[:, None] < length, other=0.0).to(tl.float32) * multiplier
    scale = tl.maximum(tl.max(tl.abs(x)), 1e-8) / 127.0
    x = x / scale
    x += tl.where(x >= 0, 0.5, -0.5)
    tl.store(q_ptr + offsets, x.to(tl.int8), mask=rows[:, None] < length)
    tl.store(scale_ptr + head * stride_sh + block, scale)


@triton.jit
def softmax_step(scores, top, denom):
    new_top = tl.maximum(top, tl.max(scores, 1))
    probs = tl.exp2(scores - new_top[:, None])
    decay = tl.exp2(top - new_top)
    return probs, decay, new_top, denom * decay + tl.sum(probs, 1)


@triton.jit
def cross_attention_kernel(
    Q, K, V, QScale, KScale, Out, Lse, q_len, kv_len, group,
    stride_qh, stride_ql, stride_kh, stride_kl, stride_qs, stride_ks,
    DIM: tl.constexpr, BLOCK_Q: tl.constexpr, BLOCK_KV: tl.constexpr, RETURN_LSE: tl.constexpr,
):
    block, head = tl.program_id(0), tl.program_id(1)
    kv_head = head // group
    rows = block * BLOCK_Q + tl.arange(0, BLOCK_Q)
    keys = tl.arange(0, BLOCK_KV)
    dims = tl.arange(0, DIM)
    q_offsets = head * stride_qh + rows[:, None] * stride_ql + dims[None, :]
    q = tl.load(Q + q_offsets, mask=rows[:, None] < q_len, other=0)
    q_scale = tl.load(QScale + head * stride_qs + block)
    k_ptrs = K + kv_head * stride_kh + keys[None, :] * stride_kl + dims[:, None]
    v_ptrs = V + kv_head * stride_kh + keys[:, None] * stride_kl + dims[None, :]
    k_scale_ptr = KScale + kv_head * stride_ks

    top = tl.full((BLOCK_Q,), float("-inf"), tl.float32)
    denom = tl.zeros((BLOCK_Q,), tl.float32)
    acc = tl.zeros((BLOCK_Q, DIM), tl.float32)
    for start in range(0, kv_len, BLOCK_KV):
        live = start + keys < kv_len
        k = tl.load(k_ptrs, mask=live[None, :], other=0)
        scores = tl.dot(q, k).to(tl.float32) * (q_scale * tl.load(k_scale_ptr))
        scores = tl.where(live[None, :], scores, -1.0e6)
        probs, decay, top, denom = softmax_step(scores, top, denom)
        v = tl.load(v_ptrs, mask=live[:, None], other=0.0)
        acc = acc * decay[:, None] + tl.dot(probs.to(tl.float16), v)
        k_ptrs += BLOCK_KV * stride_kl
        v_ptrs += BLOCK_KV * stride_kl
        k_scale_ptr += 1

    tl.store(Out + q_offsets, (acc / denom[:, None]).to(Out.dtype.element_ty), mask=rows[:, None] < q_len)
    if RETURN_LSE:
        tl.store(Lse + head * q_len + rows, top + tl.log2(denom), mask=rows < q_len)


def quantize(x, rows, multiplier=1.0):
    heads, length, dim = x.shape
    blocks = triton.cdiv(length, rows)
    q = torch.empty_like(x, dtype=torch.int8)
    scale = torch.empty(heads, blocks, device=x.device)
    quantize_kernel[(blocks, heads)](x, q, scale, length, multiplier, x.stride(0), x.stride(1), scale.stride(0),
                                     ROWS=rows, DIM=dim)
    return q, scale


def cross_attention(q, k, v, block_q=64, block_kv=32, return_lse=False):
    heads, q_len, dim = q.shape
    kv_heads, kv_len, _ = k.shape
    q8, q_scale = quantize(q, block_q, LOG2E / math.sqrt(dim))
    # Softmax ignores a shift shared by all keys, and centred keys quantize better.
    k8, k_scale = quantize(k - k.mean(1, keepdim=True), block_kv)
    out = torch.empty_like(q)
    lse = torch.empty(heads, q_len, device=q.device)
    cross_attention_kernel[(triton.cdiv(q_len, block_q), heads)](
        q8, k8, v, q_scale, k_scale, out, lse, q_len, kv_len, heads // kv_heads,
        q8.stride(0), q8.stride(1), k8.stride(0), k8.stride(1), q_scale.stride(0), k_scale.stride(0),
        DIM=dim, BLOCK_Q=block_q, BLOCK_KV=block_kv, RETURN_LSE=return_lse, num_warps=4, num_stages=4,
    )
    return (out, lse / LOG2E) if return_lse else out


torch.manual_seed(3)
latents = torch.randn(8, 1024, 64, dtype=torch.float16, device="cuda")
prompt_k = torch.randn(4, 154, 64, dtype=torch.float16, device="cuda")
prompt_v = torch.randn(4, 154, 64, dtype=torch.float16, device="cuda")
result, lse = cross_attention(latents, prompt_k, prompt_v, return_lse=True)
print(result.shape, lse.shape)
