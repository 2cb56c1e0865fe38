"""Explicit diffusion along independent rods. Each program owns a rod and takes all its time steps in one launch."""

import argparse
from dataclasses import dataclass

import torch
import triton
import triton.language as tl


@dataclass
class Material:
    diffusivity: float = 0.23
    cooling: float = 0.01
    ambient: float = 293.0


@triton.jit
def initial_profile_kernel(field, centres, widths, n, peak, ambient, stride_rod, stride_x, BLOCK: tl.constexpr):
    rod = tl.program_id(0)
    x = tl.arange(0, BLOCK)
    z = (x / n - tl.load(centres + rod)) / tl.load(widths + rod)
    tl.store(field + rod * stride_rod + x * stride_x, ambient + peak * tl.exp(-0.5 * z * z), mask=x < n)


@triton.jit
def neighbours(row, x, n, stride, PERIODIC: tl.constexpr):
    if PERIODIC:
        left = (x + n - 1) % n
        right = (x + 1) % n
    else:
        left = tl.maximum(x - 1, 0)
        right = tl.minimum(x + 1, n - 1)
    return tl.load(row + left * stride, mask=x < n, other=0.0), tl.load(row + right * stride, mask=x < n, other=0.0)


@triton.jit
def diffuse_kernel(
    field, scratch, heater, history, n, steps, rate, cooling, ambient,
    field_rod_stride, src_stride, scratch_rod_stride, dst_stride, history_stride,
    BLOCK: tl.constexpr, PERIODIC: tl.constexpr, RECORD_EVERY: tl.constexpr,
):
    rod = tl.program_id(0)
    x = tl.arange(0, BLOCK)
    inside = x < n
    src = field + rod * field_rod_stride
    dst = scratch + rod * scratch_rod_stride
    power = tl.zeros((BLOCK,), tl.float32)
    if heater is not None:
        power += tl.load(heater + x, mask=inside, other=0.0)

    for step in range(steps):
        here = tl.load(src + x * src_stride, mask=inside, other=0.0)
        left, right = neighbours(src, x, n, src_stride, PERIODIC)
        change = rate * (left - 2.0 * here + right) - cooling * (here - ambient) + power
        updated = tl.where(inside, here + change, 0.0)
        tl.store(dst + x * dst_stride, updated, mask=inside)
        if step % RECORD_EVERY == 0:
            record = history + rod * history_stride + (step // RECORD_EVERY) * 3
            tl.store(record, tl.sum(updated, 0) / n)
            tl.store(record + 1, tl.max(updated, 0))
            tl.store(record + 2, tl.max(tl.where(inside, tl.abs(change), 0.0), 0))
        tl.debug_barrier()
        src, dst = dst, src
        src_stride, dst_stride = dst_stride, src_stride


def make_field(rods, n, material, peak=80.0):
    field = torch.empty(rods, n, device="cuda")
    centres = torch.rand(rods, device="cuda") * 0.6 + 0.2
    widths = torch.rand(rods, device="cuda") * 0.05 + 0.02
    initial_profile_kernel[(rods,)](field, centres, widths, n, peak, material.ambient, *field.stride(),
                                    BLOCK=triton.next_power_of_2(n))
    return field


def diffuse(field, material, steps, heater=None, periodic=False, record_every=10):
    if material.diffusivity > 0.5:
        raise ValueError("the explicit scheme is unstable above a rate of 0.5")
    rods, n = field.shape
    scratch = torch.empty(n, rods, device=field.device).t()
    history = torch.zeros(rods, triton.cdiv(steps, record_every), 3, device=field.device)
    diffuse_kernel[(rods,)](
        field, scratch, heater, history, n, steps, material.diffusivity, material.cooling, material.ambient,
        field.stride(0), field.stride(1), scratch.stride(0), scratch.stride(1), history.stride(0),
        BLOCK=triton.next_power_of_2(n), PERIODIC=periodic, RECORD_EVERY=record_every, num_warps=4,
    )
    return (scratch if steps % 2 else field), history


def steps_to_settle(history, record_every, tolerance):
    settled = history[:, :, 2] < tolerance
    first = settled.int().argmax(1) * record_every
    return torch.where(settled.any(1), first, -1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rods", type=int, default=96)
    parser.add_argument("--points", type=int, default=500)
    parser.add_argument("--steps", type=int, default=200)
    args = parser.parse_args()

    torch.manual_seed(11)
    material = Material()
    heater = torch.zeros(args.points, device="cuda")
    heater[: args.points // 20] = 0.05
    field, history = diffuse(make_field(args.rods, args.points, material), material, args.steps, heater)
    for index, (mean, hottest, change) in enumerate(history.mean(0)[::5].tolist()):
        print(f"step {index * 50:4d}  mean {mean:8.2f}  hottest {hottest:8.2f}  largest change {change:.4f}")
    settled_at = steps_to_settle(history, record_every=10, tolerance=0.05)
    print(f"{int((settled_at >= 0).sum())} of {len(field)} rods settled")


if __name__ == "__main__":
    main()
