# Matrix-vector product over 4-bit weights for token-by-token decoding.
# Long rows are split along K; whichever program finishes last adds up the parts.
import torch
import triton
import triton.language as tl

GROUP = 64


@triton.jit
def epilogue(acc, bias_ptr, residual_ptr, rows, ok, ACTIVATION: tl.constexpr):
    acc += tl.load(bias_ptr + rows, mask=ok, other=0.0).to(tl.float32)
    if ACTIVATION == "silu":
        acc = acc * tl.sigmoid(acc)
    elif ACTIVATION == "relu":
        acc = tl.where(acc > 0, acc, 0.0)
    return (acc + tl.load(residual_ptr + rows, mask=ok, other=0.0)).to(tl.float16)


@triton.jit
def gemv_kernel(x_ptr, w_ptr, scale_ptr, zero_ptr, bias_ptr, residual_ptr, out_ptr, partial_ptr, arrived_ptr,
                N, K, stride_w, stride_s,
                BLOCK_N: tl.constexpr, GROUP: tl.constexpr, SPLITS: tl.constexpr, ACTIVATION: tl.constexpr):
    tile = tl.program_id(0)
    split = tl.program_id(1)
    rows = tile * BLOCK_N + tl.arange(0, BLOCK_N)
    ok = rows < N
    ks = tl.arange(0, GROUP)
    shifts = (ks % 8) * 4

    acc = tl.zeros([BLOCK_N], dtype=tl.float32)
    for group in range(split, K // GROUP, SPLITS):
        cols = group * GROUP + ks
        x = tl.load(x_ptr + cols).to(tl.float32)
        words = tl.load(w_ptr + rows[:, None] * stride_w + (cols // 8)[None, :], mask=ok[:, None], other=0)
        codes = ((words >> shifts[None, :]) & 15).to(tl.float32)
        scale = tl.load(scale_ptr + rows * stride_s + group, mask=ok, other=0.0).to(tl.float32)
        zero = tl.load(zero_ptr + rows * stride_s + group, mask=ok, other=0.0).to(tl.float32)
        acc += scale * tl.sum((codes - zero[:, None]) * x[None, :], axis=1)

    if SPLITS == 1:
        tl.store(out_ptr + rows, epilogue(acc, bias_ptr, residual_ptr, rows, ok, ACTIVATION), mask=ok)
        return

    tl.store(partial_ptr + split * N + rows, acc, mask=ok)
    tl.debug_barrier()
    arrived = tl.atomic_add(arrived_ptr + tile, 1)
    if arrived != SPLITS - 1:
        return

    parts = tl.load(partial_ptr + tl.arange(0, SPLITS)[:, None] * N + rows[None, :], mask=ok[None, :], other=0.0)
    total = tl.sum(parts, axis=0)
    tl.store(out_ptr + rows, epilogue(total, bias_ptr, residual_ptr, rows, ok, ACTIVATION), mask=ok)
    tl.store(arrived_ptr + tile, arrived - (SPLITS - 1))


def pack(weight):
    rows, cols = weight.shape
    groups = weight.view(rows, cols // GROUP, GROUP)
    low, high = groups.amin(-1), groups.amax(-1)
    scale = (high - low).clamp(min=1e-5) / 15
    zero = (-low / scale).round()
    codes = (groups / scale[..., None] + zero[..., None]).round().clamp(0, 15).to(torch.int32).view(rows, -1, 8)
    words = torch.zeros(rows, cols // 8, dtype=torch.int32, device=weight.device)
    for i in range(8):
        words |= codes[..., i] << (4 * i)
    return words, scale.half(), zero.half()


class QuantLinear:
    block_n = 32

    def __init__(self, n_in, n_out, activation=None):
        self.n_in, self.n_out, self.activation = n_in, n_out, activation
        self.words, self.scale, self.zero = pack(torch.randn(n_out, n_in, device="cuda") / n_in**0.5)
        self.bias = torch.zeros(n_out, dtype=torch.float16, device="cuda")
        self.splits = 4 if n_in >= 1024 else 1
        self.tiles = triton.cdiv(n_out, self.block_n)
        self.partial = torch.empty(self.splits, n_out, device="cuda")
        self.arrived = torch.zeros(self.tiles, dtype=torch.int32, device="cuda")

    def __call__(self, x, residual=None):
        out = torch.empty_like(self.bias)
        if residual is None:
            residual = torch.zeros_like(out)
        gemv_kernel[(self.tiles, self.splits)](
            x, self.words, self.scale, self.zero, self.bias, residual, out, self.partial, self.arrived,
            self.n_out, self.n_in, self.words.stride(0), self.scale.stride(0),
            BLOCK_N=self.block_n, GROUP=GROUP, SPLITS=self.splits, ACTIVATION=self.activation, num_warps=4)
        return out


if __name__ == "__main__":
    torch.manual_seed(2)
    down = QuantLinear(1024, 256, activation="silu")
    up = QuantLinear(256, 1024)
    hidden = torch.randn(1024, dtype=torch.float16, device="cuda")
    print(up(down(hidden), residual=hidden).shape)
