"""Attention bias for a protein model: pairwise distances, binned, then projected to one value a head."""

import torch
import triton
import triton.language as tl


@triton.jit
def load_point(xyz_ptr, residue, ok, stride_r, stride_c):
    x = tl.load(xyz_ptr + residue * stride_r, mask=ok, other=0.0)
    y = tl.load(xyz_ptr + residue * stride_r + stride_c, mask=ok, other=0.0)
    z = tl.load(xyz_ptr + residue * stride_r + 2 * stride_c, mask=ok, other=0.0)
    return x, y, z


@triton.jit
def center_kernel(xyz_ptr, present_ptr, length, stride_b, stride_r, stride_c, BLOCK: tl.constexpr):
    xyz_ptr += tl.program_id(0) * stride_b + tl.program_id(1) * stride_c
    residue = tl.arange(0, BLOCK)
    ok = residue < length
    weight = tl.load(present_ptr + tl.program_id(0) * length + residue, mask=ok, other=0).to(tl.float32)
    value = tl.load(xyz_ptr + residue * stride_r, mask=ok, other=0.0)
    mean = tl.sum(value * weight, 0) / tl.maximum(tl.sum(weight, 0), 1.0)
    tl.store(xyz_ptr + residue * stride_r, value - mean, mask=ok)


@triton.jit
def soft_cap(x, cap):
    return cap * (2.0 * tl.sigmoid(2.0 * x / cap) - 1.0)


@triton.jit
def pair_bias_kernel(
    xyz_ptr, chain_ptr, present_ptr, edges_ptr, table_ptr, slopes_ptr, out_ptr,
    length, n_heads, cap,
    stride_xb, stride_xr, stride_xc, stride_tb, stride_th, stride_ob, stride_op, stride_oh,
    TILE: tl.constexpr, BINS: tl.constexpr, HEADS: tl.constexpr,
    SOFT_CAP: tl.constexpr, CHAIN_AWARE: tl.constexpr,
):
    batch = tl.program_id(1)
    pair = tl.program_id(0) * TILE + tl.arange(0, TILE)
    in_range = pair < length * length
    i = pair // length
    j = pair % length
    xyz_ptr += batch * stride_xb
    xi, yi, zi = load_point(xyz_ptr, i, in_range, stride_xr, stride_xc)
    xj, yj, zj = load_point(xyz_ptr, j, in_range, stride_xr, stride_xc)
    dx = xi - xj
    dy = yi - yj
    dz = zi - zj
    distance = tl.sqrt(dx * dx + dy * dy + dz * dz + 1e-8)

    # The table holds differences between neighbouring bins, so a step function selects the right row.
    bins = tl.arange(0, BINS)
    edges = tl.load(edges_ptr + bins)
    beyond = distance[:, None] > edges[None, :]
    table_block = tl.make_block_ptr(
        table_ptr, shape=(BINS, n_heads), strides=(stride_tb, stride_th),
        offsets=(0, 0), block_shape=(BINS, HEADS), order=(1, 0),
    )
    table = tl.load(table_block, boundary_check=(1,), padding_option="zero")
    bias = tl.dot(beyond.to(tl.float32), table)

    head = tl.arange(0, HEADS)
    slopes = tl.load(slopes_ptr + head, mask=head < n_heads, other=0.0)
    separation = tl.abs(i - j).to(tl.float32)
    if CHAIN_AWARE:
        chain_i = tl.load(chain_ptr + batch * length + i, mask=in_range, other=0)
        chain_j = tl.load(chain_ptr + batch * length + j, mask=in_range, other=0)
        separation = tl.where(chain_i == chain_j, separation, 32.0)
    bias -= tl.log(1.0 + separation)[:, None] * slopes[None, :]
    if SOFT_CAP:
        bias = soft_cap(bias, cap)

    key_present = tl.load(present_ptr + batch * length + j, mask=in_range, other=0) != 0
    bias = tl.where(key_present[:, None], bias, -1e4)
    out = out_ptr + batch * stride_ob + pair[:, None] * stride_op + head[None, :] * stride_oh
    tl.store(out, bias.to(out_ptr.dtype.element_ty), mask=in_range[:, None] & (head < n_heads)[None, :])


class PairBias(torch.nn.Module):
    def __init__(self, n_heads=12, n_bins=32, near=2.0, far=22.0, cap=8.0):
        super().__init__()
        self.n_heads, self.cap = n_heads, cap
        self.edges = torch.linspace(near, far, n_bins, device="cuda")
        self.steps = torch.randn(n_bins, n_heads, device="cuda") * 0.1
        self.slopes = 2.0 ** -torch.arange(1, n_heads + 1, device="cuda", dtype=torch.float32)

    def forward(self, xyz, chain, present):
        batch, length, _ = xyz.shape
        xyz = xyz.clone()
        center_kernel[(batch, 3)](xyz, present, length, *xyz.stride(), BLOCK=triton.next_power_of_2(length))
        out = torch.empty(batch, length * length, self.n_heads, device="cuda", dtype=torch.float16)
        pair_bias_kernel[(triton.cdiv(length * length, 64), batch)](
            xyz, chain, present, self.edges, self.steps, self.slopes, out,
            length, self.n_heads, self.cap,
            *xyz.stride(), *self.steps.stride(), *out.stride(),
            TILE=64, BINS=self.edges.numel(), HEADS=max(16, triton.next_power_of_2(self.n_heads)),
            SOFT_CAP=self.cap > 0, CHAIN_AWARE=chain is not None, num_warps=4, num_stages=2,
        )
        return out.view(batch, length, length, self.n_heads).permute(0, 3, 1, 2)


def main():
    torch.manual_seed(3)
    batch, length = 2, 150
    xyz = torch.randn(batch, length, 3, device="cuda").cumsum(1) * 2.2
    chain = (torch.arange(length, device="cuda") >= 90).int().repeat(batch, 1)
    present = (torch.rand(batch, length, device="cuda") > 0.05).to(torch.int8)
    bias = PairBias()(xyz, chain, present)
    print("bias", tuple(bias.shape), bias.dtype)


if __name__ == "__main__":
    main()
