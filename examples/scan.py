"""Attention scores with a learned decay along the sequence. It aborts Triton 3.6.0's compiler on an H100."""

import torch
import triton
import triton.language as tl


@triton.jit
def log_sigmoid(x):
    return tl.minimum(x, 0.0) - tl.log(1.0 + tl.exp(-tl.abs(x)))


@triton.jit
def decayed_scores(q_ptr, k_ptr, gate_ptr, out_ptr, length, scale, BLOCK: tl.constexpr, DIM: tl.constexpr):
    head = tl.program_id(0)
    rows = tl.arange(0, BLOCK)
    dims = tl.arange(0, DIM)
    inside = rows[:, None] < length

    tile = (head * length + rows[:, None]) * DIM + dims[None, :]
    q = tl.load(q_ptr + tile, mask=inside, other=0.0)
    k = tl.load(k_ptr + tile, mask=inside, other=0.0)
    gate = tl.load(gate_ptr + head * length + rows[:, None], mask=inside, other=0.0)

    decay = tl.exp(tl.cumsum(log_sigmoid(gate), axis=0))
    scores = tl.dot(q, tl.trans(k)) * decay * scale
    scores = tl.where(rows[:, None] >= rows[None, :], scores, 0.0)
    out = out_ptr + (head * length + rows[:, None]) * length + rows[None, :]
    tl.store(out, scores, mask=inside & (rows[None, :] < length))


def attention_scores(q, k, gate):
    heads, length, dim = q.shape
    out = torch.empty(heads, length, length, device=q.device)
    block = triton.next_power_of_2(length)
    decayed_scores[(heads,)](q, k, gate, out, length, dim**-0.5, BLOCK=block, DIM=dim, num_stages=2)
    return out


if __name__ == "__main__":
    torch.manual_seed(0)
    q, k = torch.randn(2, 8, 30, 64, device="cuda", dtype=torch.float16)
    gate = torch.randn(8, 30, device="cuda")
    print(attention_scores(q, k, gate).abs().max().item())
