"""Weighted neighbour sampling and mean aggregation for a GraphSAGE layer, in one persistent kernel."""

import torch
import triton
import triton.language as tl


@triton.jit
def edge_cdf_kernel(indptr, weights, cdf, temperature, BLOCK: tl.constexpr):
    node = tl.program_id(0)
    first = tl.load(indptr + node)
    last = tl.load(indptr + node + 1)
    edge = first + tl.arange(0, BLOCK)
    logits = tl.load(weights + edge, mask=edge < last, other=float("-inf")) / temperature
    mass = tl.exp(logits - tl.max(logits, 0))
    tl.store(cdf + edge, tl.cumsum(mass, 0) / tl.sum(mass, 0), mask=edge < last)


@triton.jit
def l2_normalize(x, eps):
    return x * tl.rsqrt(tl.sum(x * x, 0) + eps)


@triton.jit
def aggregate_kernel(
    seeds, indptr, indices, cdf, features, self_gate, out, picked,
    n_seeds, dim, stride_f, stride_o, rng_seed, eps, record_picks,
    HUB_EDGES: tl.constexpr, BLOCK_D: tl.constexpr, NORMALIZE: tl.constexpr, PROGRAMS: tl.constexpr,
):
    d = tl.arange(0, BLOCK_D)
    in_row = d < dim
    gate = tl.sigmoid(tl.load(self_gate + d, mask=in_row, other=0.0))

    for slot in tl.range(tl.program_id(0), n_seeds, PROGRAMS, flatten=True):
        node = tl.load(seeds + slot)
        first = tl.load(indptr + node)
        last = tl.load(indptr + node + 1)

        # The heaviest edges come first in each row and are always taken.
        total = tl.zeros((BLOCK_D,), tl.float32)
        for j in range(HUB_EDGES):
            present = first + j < last
            other = tl.load(indices + first + j, mask=present, other=0)
            row = tl.load(features + other.to(tl.int64) * stride_f + d, mask=in_row & present, other=0.0)
            total += row.to(tl.float32)

        # One more is drawn from the whole row by bisecting its CDF.
        u = tl.rand(rng_seed, slot)
        lo = first
        hi = last - 1
        while lo < hi:
            mid = (lo + hi) // 2
            below = tl.load(cdf + mid) < u
            lo = tl.where(below, mid + 1, lo)
            hi = tl.where(below, hi, mid)
        drawn = tl.load(indices + lo, mask=first < last, other=node)
        total += tl.load(features + drawn.to(tl.int64) * stride_f + d, mask=in_row, other=0.0).to(tl.float32)

        count = tl.minimum(last - first, HUB_EDGES) + 1
        own = tl.load(features + node.to(tl.int64) * stride_f + d, mask=in_row, other=0.0).to(tl.float32)
        mixed = gate * own + (1.0 - gate) * total / count
        if NORMALIZE:
            mixed = l2_normalize(mixed, eps)
        tl.store(out + slot * stride_o + d, mixed.to(out.dtype.element_ty), mask=in_row)
        if record_picks:
            tl.store(picked + slot, drawn)


class Graph:
    def __init__(self, n_nodes, max_degree):
        degree = torch.randint(1, max_degree + 1, (n_nodes,))
        indptr = torch.zeros(n_nodes + 1, dtype=torch.int32)
        indptr[1:] = degree.cumsum(0)
        n_edges = int(indptr[-1])
        self.n_nodes, self.max_degree = n_nodes, max_degree
        self.indptr = indptr.cuda()
        self.indices = torch.randint(0, n_nodes, (n_edges,), dtype=torch.int32, device="cuda")
        self.weights = torch.randn(n_edges, device="cuda")
        self.cdf = torch.empty_like(self.weights)

    def prepare(self, temperature=1.0):
        edge_cdf_kernel[(self.n_nodes,)](self.indptr, self.weights, self.cdf, temperature,
                                         BLOCK=triton.next_power_of_2(self.max_degree), num_warps=1)
        return self


def aggregate(graph, seeds, features, self_gate, hub_edges=4, normalize=True, rng_seed=1234, record_picks=True):
    assert features.stride(1) == 1, "feature rows must be contiguous"
    n_seeds, dim = seeds.numel(), features.shape[1]
    out = features.new_empty(n_seeds, dim)
    picked = torch.empty_like(seeds)
    programs = min(n_seeds, 2 * torch.cuda.get_device_properties(0).multi_processor_count)
    aggregate_kernel[(programs,)](
        seeds, graph.indptr, graph.indices, graph.cdf, features, self_gate, out, picked,
        n_seeds, dim, features.stride(0), out.stride(0), rng_seed, 1e-12, record_picks,
        HUB_EDGES=hub_edges, BLOCK_D=triton.next_power_of_2(dim), NORMALIZE=normalize, PROGRAMS=programs,
        num_warps=2,
    )
    return out, picked


def main():
    torch.manual_seed(0)
    graph = Graph(n_nodes=5000, max_degree=40).prepare(temperature=0.7)
    features = torch.randn(graph.n_nodes, 200, dtype=torch.float16, device="cuda")
    self_gate = torch.zeros(200, device="cuda")
    seeds = torch.randperm(graph.n_nodes, dtype=torch.int32)[:1024].cuda()
    for step in range(3):
        out, picked = aggregate(graph, seeds, features, self_gate, rng_seed=1234 + step)
        print(f"step {step}: {picked.unique().numel()} distinct neighbours, output {tuple(out.shape)}")


if __name__ == "__main__":
    main()
