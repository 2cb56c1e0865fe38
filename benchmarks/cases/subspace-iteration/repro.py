"""Randomized low-rank compression of activations: Y <- X (X^T Y) for each sequence, without forming X X^T."""

import torch
import triton
import triton.language as tl

triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))


@triton.jit
def sketch_kernel(y_ptr, seed, rank, stride_yb, stride_yt, TOKENS: tl.constexpr, RANK: tl.constexpr):
    batch = tl.program_id(0)
    t = tl.arange(0, TOKENS)[:, None]
    r = tl.arange(0, RANK)[None, :]
    offsets = batch * stride_yb + t * stride_yt + r
    signs = tl.where(tl.rand(seed, offsets) < 0.5, -1.0, 1.0)
    tl.store(y_ptr + offsets, tl.where(r < rank, signs, 0.0).to(y_ptr.dtype.element_ty))


@triton.jit
def unit_columns(y, eps):
    norms = tl.sqrt(tl.sum(y * y, axis=0))
    return y / tl.maximum(norms, eps)[None, :], norms


@triton.jit
def power_step_kernel(
    x_ptr, y_ptr, out_ptr, norms_ptr, drift_ptr, n_rows, width, rank, shift, eps, stride_x, stride_y,
    TOKENS: tl.constexpr, RANK: tl.constexpr, BLOCK_D: tl.constexpr, SHIFTED: tl.constexpr,
):
    batch = tl.program_id(0)
    first = batch * TOKENS
    dtype: tl.constexpr = x_ptr.dtype.element_ty
    x_desc = tl.make_tensor_descriptor(x_ptr, shape=[n_rows, width], strides=[stride_x, 1],
                                       block_shape=[TOKENS, BLOCK_D])
    y_desc = tl.make_tensor_descriptor(y_ptr, shape=[n_rows, RANK], strides=[stride_y, 1],
                                       block_shape=[TOKENS, RANK])
    out_desc = tl.make_tensor_descriptor(out_ptr, shape=[n_rows, RANK], strides=[stride_y, 1],
                                         block_shape=[TOKENS, RANK])

    y = y_desc.load([first, 0])
    acc = tl.zeros((TOKENS, RANK), dtype=tl.float32)
    for d in tl.range(0, width, BLOCK_D):
        x = x_desc.load([first, d])
        loadings = tl.dot(tl.trans(x), y) / width
        acc = tl.dot(x, loadings.to(dtype), acc)

    previous = y.to(tl.float32)
    if SHIFTED:
        acc -= shift * previous
    basis, norms = unit_columns(acc, eps)
    out_desc.store([first, 0], basis.to(dtype))

    r = tl.arange(0, RANK)
    tl.store(norms_ptr + batch * rank + r, norms, mask=r < rank)
    cosine = tl.abs(tl.sum(basis * previous, axis=0))
    tl.atomic_max(drift_ptr, tl.max(tl.where(r < rank, 1.0 - cosine, 0.0), axis=0))


def orthonormalize(y, rank):
    out = torch.zeros_like(y)
    out[..., :rank] = torch.linalg.qr(y[..., :rank].float().nan_to_num()).Q
    return out


def dominant_subspace(x, rank, iterations=3, shift=0.0, tolerance=1e-3, seed=17):
    batch, tokens, width = x.shape
    assert tokens == triton.next_power_of_2(tokens) and rank <= tokens
    padded = max(16, triton.next_power_of_2(rank))
    y = x.new_empty(batch, tokens, padded)
    norms = torch.empty(batch, rank, device=x.device)
    sketch_kernel[(batch,)](y, seed, rank, y.stride(0), y.stride(1), TOKENS=tokens, RANK=padded)

    for _ in range(iterations):
        out = torch.empty_like(y)
        drift = torch.zeros(1, device=x.device)
        power_step_kernel[(batch,)](
            x, y, out, norms, drift, batch * tokens, width, rank, shift, 1e-6, x.stride(1), y.stride(1),
            TOKENS=tokens, RANK=padded, BLOCK_D=32, SHIFTED=shift != 0.0, num_warps=4, num_stages=1,
        )
        y = orthonormalize(out, rank)
        if drift.item() < tolerance:
            break
    return y[..., :rank], norms


def compress(x, basis):
    coefficients = basis.float().transpose(1, 2) @ x.float()
    scale = coefficients.abs().amax(-1, keepdim=True).clamp(min=1e-8) / 127
    return (coefficients / scale).round().to(torch.int8), scale


def relative_error(x, basis):
    codes, scale = compress(x, basis)
    rebuilt = basis.float() @ (codes * scale)
    return ((x - rebuilt).norm() / x.float().norm()).item()


if __name__ == "__main__":
    torch.manual_seed(4)
    factors = torch.randn(12, 64, 24, device="cuda") @ torch.randn(12, 24, 512, device="cuda")
    activations = (factors / 5 + 0.05 * torch.randn_like(factors)).to(torch.bfloat16)
    for rank in (48, 40):
        basis, norms = dominant_subspace(activations, rank, shift=0.01)
        print(f"rank {rank}: relative error {relative_error(activations, basis):.4f}")
