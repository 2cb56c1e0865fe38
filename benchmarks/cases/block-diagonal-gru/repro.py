"""One decoding step of a GRU whose recurrent weights are block diagonal (a small matrix for each head)."""

import torch
import triton
import triton.language as tl


@triton.jit
def tanh(x):
    return 2.0 * tl.sigmoid(2.0 * x) - 1.0


@triton.jit
def embed_kernel(tokens, table, gates, width, stride_table, stride_gates, pad_id, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    col = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    token = tl.load(tokens + row)
    values = tl.load(table + token * stride_table + col, mask=(col < width) & (token != pad_id), other=0.0)
    tl.store(gates + row * stride_gates + col, values, mask=col < width)


@triton.jit
def recurrent_term(h, weights, bias, gate, heads, n_heads, DIM: tl.constexpr):
    d = tl.arange(0, DIM)
    matrix = gate * n_heads + heads
    w = tl.load(weights + matrix * DIM * DIM + d[None, :, None] * DIM + d[None, None, :])
    return tl.dot(h, w) + tl.load(bias + matrix * DIM + d[None, None, :])


@triton.jit
def gru_step_kernel(
    gates, state, weights, bias, gain, finished, out, batch, n_heads, stride_gates, stride_state, zoneout, eps,
    DIM: tl.constexpr, BLOCK_H: tl.constexpr, BLOCK_B: tl.constexpr, HEAD_NORM: tl.constexpr,
):
    heads = (tl.program_id(0) * BLOCK_H + tl.arange(0, BLOCK_H))[:, None, None]
    rows = (tl.program_id(1) * BLOCK_B + tl.arange(0, BLOCK_B))[None, :, None]
    cols = heads * DIM + tl.arange(0, DIM)[None, None, :]
    ok = rows < batch
    width = n_heads * DIM

    h = tl.load(state + rows * stride_state + cols, mask=ok, other=0.0)
    inputs = gates + rows * stride_gates + cols
    reset = tl.load(inputs, mask=ok, other=0.0) + recurrent_term(h, weights, bias, 0, heads, n_heads, DIM)
    keep = tl.load(inputs + width, mask=ok, other=0.0) + recurrent_term(h, weights, bias, 1, heads, n_heads, DIM)
    fresh = tl.sigmoid(reset) * recurrent_term(h, weights, bias, 2, heads, n_heads, DIM)
    fresh = tanh(fresh + tl.load(inputs + 2 * width, mask=ok, other=0.0))
    keep = zoneout + (1.0 - zoneout) * tl.sigmoid(keep)
    new = keep * h + (1.0 - keep) * fresh

    done = tl.load(finished + rows, mask=ok, other=1) != 0
    new = tl.where(done, h.to(tl.float32), new)
    tl.store(state + rows * stride_state + cols, new.to(h.dtype), mask=ok)
    if HEAD_NORM:
        centred = new - tl.sum(new, axis=2, keep_dims=True) / DIM
        variance = tl.sum(centred * centred, axis=2, keep_dims=True) / DIM
        new = centred * tl.rsqrt(variance + eps) * tl.load(gain + cols)
    tl.store(out + rows * stride_state + cols, new.to(h.dtype), mask=ok)


class Decoder:
    def __init__(self, vocabulary, heads, dim, zoneout=0.1):
        self.heads, self.dim, self.width, self.zoneout = heads, dim, heads * dim, zoneout
        self.table = torch.randn(vocabulary, 3 * self.width, dtype=torch.float16, device="cuda")
        self.weights = torch.randn(3, heads, dim, dim, dtype=torch.float16, device="cuda") / dim**0.5
        self.bias = torch.zeros(3, heads, dim, device="cuda")
        self.gain = torch.ones(self.width, device="cuda")
        self.readout = torch.randn(self.width, vocabulary, device="cuda")

    def step(self, tokens, state, finished):
        batch = len(tokens)
        gates = self.table.new_empty(batch, 3 * self.width)
        embed_kernel[(batch, triton.cdiv(3 * self.width, 512))](
            tokens, self.table, gates, 3 * self.width, self.table.stride(0), gates.stride(0), 0, BLOCK=512)
        out = torch.empty_like(state)
        block_b = min(16, triton.next_power_of_2(batch))
        gru_step_kernel[(self.heads // 4, triton.cdiv(batch, block_b))](
            gates, state, self.weights, self.bias, self.gain, finished, out,
            batch, self.heads, gates.stride(0), state.stride(0), self.zoneout, 1e-5,
            DIM=self.dim, BLOCK_H=4, BLOCK_B=block_b, HEAD_NORM=True)
        return (out.float() @ self.readout).argmax(-1)

    def generate(self, tokens, steps, end_id=2):
        state = self.table.new_zeros(len(tokens), self.width)
        finished = torch.zeros(len(tokens), dtype=torch.int8, device="cuda")
        produced = []
        for _ in range(steps):
            tokens = self.step(tokens, state, finished)
            finished |= tokens == end_id
            produced.append(tokens)
        return torch.stack(produced, 1)


torch.manual_seed(8)
decoder = Decoder(vocabulary=256, heads=8, dim=32)
print(decoder.generate(torch.tensor([65], device="cuda"), steps=6).tolist())
