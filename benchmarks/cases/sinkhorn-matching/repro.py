# Entropic matching between two sets of keypoints. Each program solves one small problem
# and iterates until its marginals settle, so there is no host round trip between iterations.
import math

import torch
import triton
import triton.language as tl


@triton.jit
def merge_logsumexp(top_a, sum_a, top_b, sum_b):
    top = tl.maximum(top_a, top_b)
    return top, sum_a * tl.exp(top_a - top) + sum_b * tl.exp(top_b - top)


@triton.jit
def logsumexp(x, AXIS: tl.constexpr):
    top, total = tl.reduce((x, tl.full(x.shape, 1.0, tl.float32)), AXIS, merge_logsumexp)
    return top + tl.log(total)


@triton.jit
def cost_kernel(a_ptr, b_ptr, cost_ptr, n, m, dim, stride_ab, stride_an, stride_bb, stride_bm,
                stride_cb, stride_cn, BLOCK: tl.constexpr, BLOCK_D: tl.constexpr):
    problem = tl.program_id(0)
    r = tl.arange(0, BLOCK)
    d = tl.arange(0, BLOCK_D)
    a = tl.load(a_ptr + problem * stride_ab + r[:, None] * stride_an + d[None, :],
                mask=(r < n)[:, None] & (d < dim)[None, :], other=0.0)
    b = tl.load(b_ptr + problem * stride_bb + r[None, :] * stride_bm + d[:, None],
                mask=(r < m)[None, :] & (d < dim)[:, None], other=0.0)
    tl.store(cost_ptr + problem * stride_cb + r[:, None] * stride_cn + r[None, :], 1.0 - tl.dot(a, b),
             mask=(r < n)[:, None] & (r < m)[None, :])


@triton.jit
def sinkhorn_kernel(cost_ptr, row_mass_ptr, col_mass_ptr, plan_ptr, match_ptr, stats_ptr,
                    n, m, stride_cb, stride_cn, stride_pb, stride_pn,
                    epsilon, tolerance, max_steps, min_confidence,
                    BLOCK_N: tl.constexpr, BLOCK_M: tl.constexpr, MUTUAL: tl.constexpr):
    problem = tl.program_id(0)
    rows = tl.arange(0, BLOCK_N)
    cols = tl.arange(0, BLOCK_M)
    row_ok = rows < n
    col_ok = cols < m
    cell_ok = row_ok[:, None] & col_ok[None, :]
    row_mass = tl.load(row_mass_ptr + problem * n + rows, mask=row_ok, other=1e-20)
    col_mass = tl.load(col_mass_ptr + problem * m + cols, mask=col_ok, other=1e-20)

    active = max_steps > 0
    steps = 0
    cost = tl.load(cost_ptr + problem * stride_cb + rows[:, None] * stride_cn + cols[None, :],
                   mask=cell_ok, other=1e4)
    log_plan = -cost / epsilon
    while active:
        row_sums = logsumexp(log_plan, 1)
        drift = tl.sum(tl.where(row_ok, tl.abs(tl.exp(row_sums) - row_mass), 0.0), 0)
        steps += 1
        active = (drift > tolerance) & (steps < max_steps)
        log_plan += (tl.log(row_mass) - row_sums)[:, None]
        log_plan += (tl.log(col_mass) - logsumexp(log_plan, 0))[None, :]

    plan = tl.where(cell_ok, tl.exp(log_plan), 0.0)
    tl.store(plan_ptr + problem * stride_pb + rows[:, None] * stride_pn + cols[None, :], plan, mask=cell_ok)

    best, partner = tl.max(plan, 1, return_indices=True)
    keep = best >= min_confidence * row_mass
    if MUTUAL:
        column_best = tl.max(plan, 0)
        agrees = (plan == column_best[None, :]) & (cols[None, :] == partner[:, None])
        keep = keep & (tl.sum(agrees.to(tl.int32), 1) > 0)
    tl.store(match_ptr + problem * n + rows, tl.where(keep, partner, -1), mask=row_ok)
    tl.atomic_max(stats_ptr, steps)
    tl.atomic_add(stats_ptr + 1, tl.sum((keep & row_ok).to(tl.int32), 0))


def pairwise_cost(a, b):
    problems, n, dim = a.shape
    m = b.shape[1]
    cost = torch.empty(problems, n, m, device=a.device)
    cost_kernel[(problems,)](a, b, cost, n, m, dim, a.stride(0), a.stride(1), b.stride(0), b.stride(1),
                             cost.stride(0), cost.stride(1),
                             BLOCK=triton.next_power_of_2(max(n, m)), BLOCK_D=triton.next_power_of_2(dim))
    return cost


def match(a, b, epsilon=0.05, tolerance=1e-3, max_steps=100, min_confidence=0.2, mutual=True):
    cost = pairwise_cost(a, b)
    problems, n, m = cost.shape
    row_mass = torch.full((problems, n), 1 / n, device=a.device)
    col_mass = torch.full((problems, m), 1 / m, device=a.device)
    plan = torch.empty_like(cost)
    matches = torch.empty(problems, n, dtype=torch.int32, device=a.device)
    stats = torch.zeros(2, dtype=torch.int32, device=a.device)
    sinkhorn_kernel[(problems,)](
        cost, row_mass, col_mass, plan, matches, stats,
        n, m, cost.stride(0), cost.stride(1), plan.stride(0), plan.stride(1),
        epsilon, tolerance, max_steps, min_confidence,
        BLOCK_N=triton.next_power_of_2(n), BLOCK_M=triton.next_power_of_2(m), MUTUAL=mutual, num_warps=4)
    return plan, matches, stats


if __name__ == "__main__":
    torch.manual_seed(5)
    left = torch.nn.functional.normalize(torch.randn(20, 48, 32, device="cuda"), dim=-1)
    noise = torch.randn(20, 48, 32, device="cuda") / math.sqrt(32) * 0.2
    right = torch.nn.functional.normalize(left + noise, dim=-1)[:, torch.randperm(48)]
    plan, matches, stats = match(left.half(), right.half().contiguous())
    print("most steps:", int(stats[0]), "matched:", int(stats[1]), "of", matches.numel())
