"""Chunkwise retention: a recurrent state between chunks, and decayed attention inside each."""

import torch
import triton
import triton.language as tl


@triton.jit
def head_decay(head):
    return tl.math.log2(1.0 - tl.math.exp2(-5.0 - head.to(tl.float32)))


@triton.jit
def state_kernel(k_ptr, v_ptr, state_ptr, T, H, s_bh, s_t, s_state,
                 CHUNK: tl.constexpr, D: tl.constexpr):
    bh = tl.program_id(0)
    log_decay = head_decay(bh % H)
    t = tl.arange(0, CHUNK)
    d = tl.arange(0, D)
    to_end = tl.math.exp2((CHUNK - 1 - t) * log_decay)
    state = tl.zeros([D, D], dtype=tl.float32)
    for c in range(0, tl.cdiv(T, CHUNK)):
        tl.store(state_ptr + bh * s_state + (c * D + d[:, None]) * D + d[None, :], state.to(tl.float16))
        steps = c * CHUNK + t
        k = tl.load(k_ptr + bh * s_bh + steps[None, :] * s_t + d[:, None], mask=steps[None, :] < T, other=0.0)
        v = tl.load(v_ptr + bh * s_bh + steps[:, None] * s_t + d[None, :], mask=steps[:, None] < T, other=0.0)
        state = state * tl.math.exp2(CHUNK * log_decay) + tl.dot(k, (v * to_end[:, None]).to(tl.float16))


@triton.jit
def output_kernel(q_ptr, k_ptr, v_ptr, state_ptr, gate_ptr, out_ptr, T, H, s_bh, s_t, s_state, scale, eps,
                  CHUNK: tl.constexpr, D: tl.constexpr, GATED: tl.constexpr):
    c = tl.program_id(0)
    bh = tl.program_id(1)
    log_decay = head_decay(bh % H)
    t = tl.arange(0, CHUNK)
    d = tl.arange(0, D)
    steps = c * CHUNK + t
    tile = bh * s_bh + steps[:, None] * s_t + d[None, :]
    valid = steps[:, None] < T

    q = tl.load(q_ptr + tile, mask=valid, other=0.0)
    k = tl.load(k_ptr + bh * s_bh + steps[None, :] * s_t + d[:, None], mask=steps[None, :] < T, other=0.0)
    v = tl.load(v_ptr + tile, mask=valid, other=0.0)
    state = tl.load(state_ptr + bh * s_state + (c * D + d[:, None]) * D + d[None, :])

    lag = t[:, None] - t[None, :]
    scores = tl.dot(q, k) * tl.where(lag >= 0, tl.math.exp2(lag * log_decay), 0.0)
    carried = tl.dot(q, state) * tl.math.exp2((t + 1) * log_decay)[:, None]
    out = (carried + tl.dot(scores.to(tl.float16), v)) * scale

    out = out / tl.sqrt(tl.sum(out * out, axis=1) / D + eps)[:, None]
    if GATED:
        gate = tl.load(gate_ptr + tile, mask=valid, other=0.0).to(tl.float32)
        out = out * gate * tl.sigmoid(gate)
    tl.store(out_ptr + tile, out.to(tl.float16), mask=valid)


class Retention(torch.nn.Module):
    def __init__(self, width, heads, chunk=64, gated=True):
        super().__init__()
        self.heads, self.chunk, self.gated = heads, chunk, gated
        self.project = torch.nn.Linear(width, 4 * width, bias=False)

    def split(self, x):
        batch, length, _ = x.shape
        parts = self.project(x).view(batch, length, 4, self.heads, -1)
        return parts.permute(2, 0, 3, 1, 4).half().contiguous().unbind(0)

    @torch.no_grad()
    def forward(self, x):
        q, k, v, gate = self.split(x)
        batch, heads, length, dim = q.shape
        chunks = triton.cdiv(length, self.chunk)
        states = q.new_empty(batch, heads, chunks * dim, dim)
        out = torch.empty_like(v)
        strides = (q.stride(1), q.stride(2), states.stride(1))
        state_kernel[(batch * heads,)](k, v, states, length, heads, *strides,
                                       CHUNK=self.chunk, D=dim, num_warps=4, num_stages=1)
        output_kernel[(chunks, batch * heads)](q, k, v, states, gate, out, length, heads, *strides, dim ** -0.5, 1e-6,
                                               CHUNK=self.chunk, D=dim, GATED=self.gated, num_warps=8, num_stages=2)
        return out.transpose(1, 2).reshape(x.shape)


if __name__ == "__main__":
    torch.manual_seed(0)
    layer = Retention(width=256, heads=4).cuda()
    y = layer(torch.randn(2, 300, 256, device="cuda"))
    print("output", tuple(y.shape), y.dtype)
