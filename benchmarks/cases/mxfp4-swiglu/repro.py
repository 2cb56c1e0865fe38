"""Gate and up projections of an MLP in one matmul, with MXFP4 weights and a fused SwiGLU.

The checkpoint packs each gate weight and its up weight into one byte, so the weights are packed
along the output axis rather than along K.
"""

import torch
import triton
import triton.language as tl

GROUP = tl.constexpr(32)


@triton.jit
def tile_of(pid, m_tiles, n_tiles, SWIZZLE: tl.constexpr):
    band = pid // (SWIZZLE * n_tiles)
    height = tl.minimum(m_tiles - band * SWIZZLE, SWIZZLE)
    within = pid % (SWIZZLE * n_tiles)
    return band * SWIZZLE + within % height, within // height


@triton.jit
def swiglu(gate, up, alpha, limit, CLAMP: tl.constexpr):
    if CLAMP:
        gate = tl.minimum(gate, limit)
        up = tl.clamp(up, -limit, limit)
    return gate * tl.sigmoid(alpha * gate) * (up + 1.0)


@triton.jit
def rms_norm_kernel(x_ptr, gain_ptr, out_ptr, width, stride_x, stride_out, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    col = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * stride_x + col, mask=col < width, other=0.0).to(tl.float32)
    gain = tl.load(gain_ptr + col, mask=col < width, other=0.0)
    y = x * tl.rsqrt(tl.sum(x * x, 0) / width + eps) * gain
    tl.store(out_ptr + row * stride_out + col, y.to(tl.bfloat16), mask=col < width)


@triton.heuristics({"EVEN_K": lambda args: args["K"] % args["BLOCK_K"] == 0})
@triton.jit
def gate_up_kernel(
    x_ptr, w_ptr, scale_ptr, bias_ptr, out_ptr, amax_ptr, M, N, K, alpha, limit,
    stride_xm, stride_xk, stride_wk, stride_wn, stride_sn, stride_sk, stride_om, stride_on,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr, SWIZZLE: tl.constexpr,
    CLAMP: tl.constexpr, EVEN_K: tl.constexpr,
):
    tile_m, tile_n = tile_of(tl.program_id(0), tl.cdiv(M, BLOCK_M), tl.cdiv(N, BLOCK_N), SWIZZLE)
    rows = tile_m * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = tile_n * BLOCK_N + tl.arange(0, BLOCK_N)
    pairs = tile_n * (BLOCK_N // 2) + tl.arange(0, BLOCK_N // 2)
    ks = tl.arange(0, BLOCK_K)
    groups = tl.arange(0, BLOCK_K // GROUP)

    x_ptrs = x_ptr + (rows % M)[:, None] * stride_xm + ks[None, :] * stride_xk
    w_ptrs = w_ptr + ks[:, None] * stride_wk + (pairs % (N // 2))[None, :] * stride_wn
    scale_ptrs = scale_ptr + (cols % N)[:, None] * stride_sn + groups[None, :] * stride_sk
    acc = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for k0 in range(0, K, BLOCK_K):
        if EVEN_K:
            x = tl.load(x_ptrs)
            w = tl.load(w_ptrs)
            scale = tl.load(scale_ptrs)
        else:
            x = tl.load(x_ptrs, mask=(k0 + ks < K)[None, :], other=0.0)
            w = tl.load(w_ptrs, mask=(k0 + ks < K)[:, None], other=0)
            scale = tl.load(scale_ptrs, mask=(k0 + groups * GROUP < K)[None, :], other=127)
        acc = tl.dot_scaled(x, None, "bf16", w, scale, "e2m1", acc, fast_math=True, rhs_k_pack=False)
        x_ptrs += BLOCK_K * stride_xk
        w_ptrs += BLOCK_K * stride_wk
        scale_ptrs += (BLOCK_K // GROUP) * stride_sk

    if bias_ptr is not None:
        acc += tl.load(bias_ptr + cols, mask=cols < N, other=0.0)[None, :]
    gate, up = tl.split(tl.reshape(acc, (BLOCK_M, BLOCK_N // 2, 2)))
    hidden = swiglu(gate, up, alpha, limit, CLAMP)
    ok = (rows < M)[:, None] & (pairs < N // 2)[None, :]
    tl.store(out_ptr + rows[:, None] * stride_om + pairs[None, :] * stride_on, hidden.to(tl.bfloat16), mask=ok)
    tl.atomic_max(amax_ptr + rows, tl.max(tl.where(ok, tl.abs(hidden), 0.0), 1), mask=rows < M, sem="relaxed")


class GateUp:
    def __init__(self, width, hidden, alpha=1.702, limit=7.0):
        self.width, self.hidden, self.alpha, self.limit = width, hidden, alpha, limit
        self.gain = torch.ones(width, device="cuda")
        self.weight = torch.randint(0, 256, (width, hidden), dtype=torch.uint8, device="cuda")
        self.scale = torch.randint(118, 124, (2 * hidden, width // 32), dtype=torch.uint8, device="cuda")
        self.bias = torch.randn(2 * hidden, device="cuda") * 0.02

    def __call__(self, x):
        tokens = x.shape[0]
        normed = torch.empty_like(x)
        rms_norm_kernel[(tokens,)](x, self.gain, normed, self.width, x.stride(0), normed.stride(0), 1e-5,
                                   BLOCK=triton.next_power_of_2(self.width))
        out = x.new_empty(tokens, self.hidden)
        amax = torch.zeros(tokens, device="cuda")

        def grid(meta):
            return (triton.cdiv(tokens, meta["BLOCK_M"]) * triton.cdiv(2 * self.hidden, meta["BLOCK_N"]),)

        gate_up_kernel[grid](
            normed, self.weight, self.scale, self.bias, out, amax, tokens, 2 * self.hidden, self.width,
            self.alpha, self.limit, *normed.stride(), *self.weight.stride(), *self.scale.stride(), *out.stride(),
            BLOCK_M=64, BLOCK_N=128, BLOCK_K=64, SWIZZLE=4, CLAMP=self.limit is not None, num_warps=4, num_stages=3,
        )
        return out, amax


if __name__ == "__main__":
    torch.manual_seed(1)
    layer = GateUp(width=1440, hidden=1024)
    hidden, amax = layer(torch.randn(200, 1440, dtype=torch.bfloat16, device="cuda"))
    print(hidden.shape, amax.shape)
