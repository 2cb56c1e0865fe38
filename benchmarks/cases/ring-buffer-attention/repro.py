"""Sliding-window decode attention over a double-buffered KV cache.

The cache has two halves. New tokens fill one while the other holds the previous window,
and `phase` says which is which.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def append_kernel(new_ptr, cache_ptr, phase_ptr, fill_ptr, stride_nb, stride_nh, stride_cb, stride_ch, stride_ct,
                  WINDOW: tl.constexpr, DIM: tl.constexpr):
    seq = tl.program_id(0)
    head = tl.program_id(1)
    d = tl.arange(0, DIM)
    row = tl.load(phase_ptr + seq) * WINDOW + tl.load(fill_ptr + seq)
    value = tl.load(new_ptr + seq * stride_nb + head * stride_nh + d)
    tl.store(cache_ptr + seq * stride_cb + head * stride_ch + row * stride_ct + d, value)


@triton.jit
def attend(q, k, v, visible, age, slope, top, total, acc, scale):
    scores = tl.dot(q, k) * scale - slope[:, None] * age[None, :]
    scores = tl.where(visible[None, :], scores, -1e9)
    new_top = tl.maximum(top, tl.max(scores, 1))
    fade = tl.exp(top - new_top)
    weights = tl.exp(scores - new_top[:, None])
    total = total * fade + tl.sum(weights, 1)
    acc = acc * fade[:, None] + tl.dot(weights.to(tl.float16), v)
    return new_top, total, acc


@triton.jit
def window_decode_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, phase_ptr, fill_ptr, slopes_ptr, scale, group,
    stride_qb, stride_qh, stride_cb, stride_ch, stride_ct, stride_ob, stride_oh,
    WINDOW: tl.constexpr, DIM: tl.constexpr, GROUP: tl.constexpr,
):
    seq = tl.program_id(0)
    kv_head = tl.program_id(1)
    phase = tl.load(phase_ptr + seq)
    fill = tl.load(fill_ptr + seq)
    base = seq * stride_cb + kv_head * stride_ch

    q_block = tl.make_block_ptr(q_ptr + seq * stride_qb + kv_head * group * stride_qh, (group, DIM),
                                (stride_qh, 1), (0, 0), (GROUP, DIM), (1, 0))
    k_first = tl.make_block_ptr(k_ptr + base, (DIM, 2 * WINDOW), (1, stride_ct), (0, 0), (DIM, WINDOW), (0, 1))
    v_first = tl.make_block_ptr(v_ptr + base, (2 * WINDOW, DIM), (stride_ct, 1), (0, 0), (WINDOW, DIM), (1, 0))
    if phase == 0:
        k_now = k_first
        v_now = v_first
        k_old = tl.advance(k_first, (0, WINDOW))
        v_old = tl.advance(v_first, (WINDOW, 0))
    else:
        k_now = tl.advance(k_first, (0, WINDOW))
        v_now = tl.advance(v_first, (WINDOW, 0))
        k_old = k_first
        v_old = v_first

    q = tl.load(q_block, boundary_check=(0,), padding_option="zero")
    member = tl.arange(0, GROUP)
    slope = tl.load(slopes_ptr + kv_head * group + member, mask=member < group, other=0.0)
    slot = tl.arange(0, WINDOW)
    top = tl.zeros((GROUP,), tl.float32) - 1e9
    total = tl.zeros((GROUP,), tl.float32)
    acc = tl.zeros((GROUP, DIM), tl.float32)

    age = (fill - slot).to(tl.float32)
    top, total, acc = attend(q, tl.load(k_now), tl.load(v_now), slot <= fill, age, slope, top, total, acc, scale)
    top, total, acc = attend(q, tl.load(k_old), tl.load(v_old), slot > fill, age + WINDOW, slope,
                             top, total, acc, scale)

    out_block = tl.make_block_ptr(out_ptr + seq * stride_ob + kv_head * group * stride_oh, (group, DIM),
                                  (stride_oh, 1), (0, 0), (GROUP, DIM), (1, 0))
    tl.store(out_block, (acc / total[:, None]).to(tl.float16), boundary_check=(0,))


class RingCache:
    def __init__(self, batch, heads, kv_heads, window, dim):
        self.heads, self.kv_heads, self.window, self.dim = heads, kv_heads, window, dim
        self.k = torch.zeros(batch, kv_heads, 2 * window, dim, dtype=torch.float16, device="cuda")
        self.v = torch.zeros_like(self.k)
        self.phase = torch.zeros(batch, dtype=torch.int32, device="cuda")
        self.fill = torch.zeros(batch, dtype=torch.int32, device="cuda")
        self.slopes = 2.0 ** (-8.0 * torch.arange(1, heads + 1, device="cuda") / heads)

    def step(self, q, k, v):
        grid = (q.shape[0], self.kv_heads)
        for new, cache in ((k, self.k), (v, self.v)):
            append_kernel[grid](new, cache, self.phase, self.fill, new.stride(0), new.stride(1),
                                *cache.stride()[:3], WINDOW=self.window, DIM=self.dim, num_warps=1)
        out = torch.empty_like(q)
        window_decode_kernel[grid](
            q, self.k, self.v, out, self.phase, self.fill, self.slopes, self.dim ** -0.5,
            self.heads // self.kv_heads, q.stride(0), q.stride(1), *self.k.stride()[:3], out.stride(0), out.stride(1),
            WINDOW=self.window, DIM=self.dim, GROUP=16, num_warps=4, num_stages=1)
        self.fill += 1
        wrapped = self.fill == self.window
        self.phase ^= wrapped.int()
        self.fill[wrapped] = 0
        return out


torch.manual_seed(0)
cache = RingCache(batch=6, heads=32, kv_heads=4, window=64, dim=64)
for position in range(3):
    q = torch.randn(6, 32, 64, dtype=torch.float16, device="cuda")
    k, v = torch.randn(2, 6, 4, 64, dtype=torch.float16, device="cuda")
    print(position, cache.step(q, k, v).shape)
