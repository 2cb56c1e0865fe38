# Generalised advantage estimation for PPO, with the backward recurrence done as a scan.
from dataclasses import dataclass

import torch
import triton
import triton.language as tl


@dataclass
class Settings:
    gamma: float = 0.99
    lam: float = 0.95
    kl_weight: float = 0.05
    reward_cap: float = 5.0
    chunk: int = 256
    streaming: bool = True  # rollouts are read once, so keep them out of the cache


@triton.jit
def compose(decay_a, value_a, decay_b, value_b):
    return decay_a * decay_b, value_a * decay_b + value_b


@triton.jit
def merge_moments(n_a, mean_a, m2_a, n_b, mean_b, m2_b):
    n = n_a + n_b
    share = tl.where(n == 0.0, 0.0, n_b / n)
    gap = mean_b - mean_a
    return n, mean_a + gap * share, m2_a + m2_b + gap * gap * n_a * share


@triton.jit
def fast_tanh(x):
    return tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [x], dtype=tl.float32, is_pure=True, pack=1)


@triton.jit
def read_once(ptrs, ok, STREAMING: tl.constexpr):
    if STREAMING:
        return tl.load(ptrs, mask=ok, other=0.0, cache_modifier=".cg").to(tl.float32)
    else:
        return tl.load(ptrs, mask=ok, other=0.0).to(tl.float32)


@triton.jit
def shape_rewards_kernel(score_ptr, logp_ptr, ref_logp_ptr, reward_ptr, count, kl_weight, cap,
                         BLOCK: tl.constexpr, STREAMING: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    ok = index < count
    gap = read_once(ref_logp_ptr + index, ok, STREAMING) - read_once(logp_ptr + index, ok, STREAMING)
    score = cap * fast_tanh(read_once(score_ptr + index, ok, STREAMING) / cap)
    tl.store(reward_ptr + index, score - kl_weight * (tl.exp(gap) - gap - 1.0), mask=ok)


@triton.jit
def gae_kernel(reward_ptr, value_ptr, done_ptr, length_ptr, advantage_ptr, return_ptr, moments_ptr,
               stride_r, stride_v, stride_d, stride_out, gamma, lam, cap,
               CHUNK: tl.constexpr, STREAMING: tl.constexpr, RETURN_CACHE: tl.constexpr, RETURN_EVICT: tl.constexpr):
    env = tl.program_id(0)
    length = tl.load(length_ptr + env)
    lane = tl.arange(0, CHUNK)
    carry = 0.0
    seen = 0.0
    mean = 0.0
    m2 = 0.0
    for back in range(0, length, CHUNK):
        t = length - 1 - back - lane
        ok = t >= 0
        reward = read_once(reward_ptr + env * stride_r + t, ok, STREAMING)
        value = tl.load(value_ptr + env * stride_v + t, mask=ok, other=0.0, eviction_policy="evict_last")
        following = tl.load(value_ptr + env * stride_v + t + 1, mask=ok, other=0.0)
        alive = 1.0 - tl.load(done_ptr + env * stride_d + t, mask=ok, other=0).to(tl.float32)

        delta = reward + gamma * alive * following - value
        decay, advantage = tl.associative_scan((gamma * lam * alive, delta), 0, compose)
        advantage += decay * carry
        carry = tl.sum(tl.where(lane == CHUNK - 1, advantage, 0.0), 0)

        tl.store(advantage_ptr + env * stride_out + t, advantage, mask=ok)
        target = value + cap * fast_tanh(advantage / cap)
        tl.store(return_ptr + env * stride_out + t, target.to(return_ptr.dtype.element_ty), mask=ok,
                 cache_modifier=RETURN_CACHE, eviction_policy=RETURN_EVICT)

        weight = ok.to(tl.float32)
        n, chunk_mean, chunk_m2 = tl.reduce((weight, advantage * weight, tl.zeros_like(weight)), 0, merge_moments)
        seen, mean, m2 = merge_moments(seen, mean, m2, n, chunk_mean, chunk_m2)

    tl.store(moments_ptr + env * 2, mean)
    tl.store(moments_ptr + env * 2 + 1, tl.sqrt(m2 / tl.maximum(seen, 1.0)))


def estimate(scores, logp, ref_logp, values, done, lengths, settings):
    envs, horizon = scores.shape
    rewards = torch.empty(envs, horizon, device="cuda")
    shape_rewards_kernel[(triton.cdiv(scores.numel(), 1024),)](
        scores, logp, ref_logp, rewards, scores.numel(), settings.kl_weight, settings.reward_cap,
        BLOCK=1024, STREAMING=settings.streaming)

    advantages = torch.zeros_like(rewards)
    returns = torch.zeros(envs, horizon, dtype=torch.bfloat16, device="cuda")
    moments = torch.empty(envs, 2, device="cuda")
    cache, evict = (".cs", "evict_first") if settings.streaming else ("", "")
    gae_kernel[(envs,)](
        rewards, values, done, lengths, advantages, returns, moments,
        rewards.stride(0), values.stride(0), done.stride(0), advantages.stride(0),
        settings.gamma, settings.lam, settings.reward_cap,
        CHUNK=settings.chunk, STREAMING=settings.streaming, RETURN_CACHE=cache, RETURN_EVICT=evict, num_warps=2)
    return (advantages - moments[:, :1]) / (moments[:, 1:] + 1e-6), returns


def main():
    torch.manual_seed(7)
    envs, horizon = 48, 1000
    scores = torch.randn(envs, horizon, device="cuda")
    logp, ref_logp = -torch.rand(2, envs, horizon, device="cuda", dtype=torch.bfloat16)
    values = torch.randn(envs, horizon + 1, device="cuda")
    done = torch.rand(envs, horizon, device="cuda") < 0.01
    lengths = torch.randint(600, horizon + 1, (envs,), device="cuda", dtype=torch.int32)
    advantages, returns = estimate(scores, logp, ref_logp, values, done, lengths, Settings())
    print(advantages.shape, returns.dtype)


main()
