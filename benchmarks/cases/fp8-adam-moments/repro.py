"""AdamW for bf16 parameters that keeps the first moment in FP8, with one scale per block."""

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def grad_norm_kernel(grad_ptr, total_ptr, numel, BLOCK: tl.constexpr):
    idx = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    g = tl.load(grad_ptr + idx, mask=idx < numel, other=0.0).to(tl.float32)
    tl.atomic_add(total_ptr, tl.sum(g * g, axis=0))


@triton.jit
def round_stochastically(x, seed, idx):
    noise = tl.randint(seed, idx).to(tl.int32) & 0xFFFF
    bits = (x.to(tl.int32, bitcast=True) + noise) & -65536
    return bits.to(tl.float32, bitcast=True).to(tl.bfloat16)


@triton.jit
def dequantize(codes, scale, dtype: tl.constexpr):
    return codes.to(dtype) * scale.to(dtype)


@triton.jit
def adamw_kernel(
    param_ptr, grad_ptr, m_ptr, m_scale_ptr, v_ptr, norm_ptr, numel,
    lr, beta1, beta2, eps, weight_decay, correction1, correction2, max_norm, seed,
    BLOCK: tl.constexpr, CAUTIOUS: tl.constexpr, STOCHASTIC: tl.constexpr,
):
    block = tl.program_id(0)
    idx = block * BLOCK + tl.arange(0, BLOCK)
    mask = idx < numel

    clip = tl.minimum(1.0, max_norm / (tl.sqrt(tl.load(norm_ptr)) + 1e-6))
    grad = tl.load(grad_ptr + idx, mask=mask, other=0.0)
    g = grad.to(tl.float32) * clip
    m = dequantize(tl.load(m_ptr + idx, mask=mask, other=0.0), tl.load(m_scale_ptr + block), grad.dtype)
    v = tl.load(v_ptr + idx, mask=mask, other=0.0).to(tl.float32)
    m = beta1 * m + (1.0 - beta1) * g
    v = beta2 * v + (1.0 - beta2) * g * g

    update = (m / correction1) / (tl.sqrt(v / correction2) + eps)
    if CAUTIOUS:
        agrees = (update * g > 0) & mask
        share = tl.sum(agrees.to(tl.float32), axis=0) / tl.sum(mask.to(tl.float32), axis=0)
        update = tl.where(agrees, update / tl.maximum(share, 1e-3), 0.0)

    param = tl.load(param_ptr + idx, mask=mask, other=0.0).to(tl.float32)
    param = param * (1.0 - lr * weight_decay) - lr * update
    if STOCHASTIC:
        tl.store(param_ptr + idx, round_stochastically(param, seed, idx), mask=mask)
    else:
        tl.store(param_ptr + idx, param.to(tl.bfloat16), mask=mask)

    scale = tl.maximum(tl.max(tl.abs(m), axis=0), 1e-12) / 448.0
    tl.store(m_ptr + idx, (m / scale).to(tl.float8e4nv), mask=mask)
    tl.store(m_scale_ptr + block, scale)
    tl.store(v_ptr + idx, v.to(tl.bfloat16), mask=mask)


class AdamWFp8:
    def __init__(self, params, lr=3e-4, betas=(0.9, 0.95), eps=1e-8, weight_decay=0.1, max_norm=1.0):
        self.params = list(params)
        self.lr, self.betas, self.eps = lr, betas, eps
        self.weight_decay, self.max_norm = weight_decay, max_norm
        self.steps = 0
        self.state = [
            {
                "m": torch.zeros(p.shape, device=p.device).to(torch.float8_e4m3fn),
                "m_scale": torch.ones(triton.cdiv(p.numel(), BLOCK), device=p.device),
                "v": torch.zeros_like(p),
            }
            for p in self.params
        ]

    def step(self, grads):
        self.steps += 1
        beta1, beta2 = self.betas
        norm = torch.zeros(1, device="cuda")
        for grad in grads:
            grad_norm_kernel[(triton.cdiv(grad.numel(), BLOCK),)](grad, norm, grad.numel(), BLOCK=BLOCK)
        for param, grad, state in zip(self.params, grads, self.state):
            decay = self.weight_decay if param.dim() > 1 else 0.0
            adamw_kernel[(state["m_scale"].numel(),)](
                param, grad, state["m"], state["m_scale"], state["v"], norm, param.numel(),
                self.lr, beta1, beta2, self.eps, decay, 1 - beta1**self.steps, 1 - beta2**self.steps,
                self.max_norm, 7919 * self.steps, BLOCK=BLOCK, CAUTIOUS=True, STOCHASTIC=True, num_warps=4,
            )
        return norm.sqrt()


if __name__ == "__main__":
    torch.manual_seed(0)
    shapes = [(768, 256), (768,), (256, 768)]
    params = [torch.randn(shape, dtype=torch.bfloat16, device="cuda") * 0.02 for shape in shapes]
    optimizer = AdamWFp8(params)
    for _ in range(3):
        norm = optimizer.step([torch.randn_like(p) for p in params])
        print(f"step {optimizer.steps}: gradient norm {norm.item():.3f}")
