"""Contrast-limited adaptive histogram equalisation (CLAHE) for batches of RGB frames."""

import torch
import triton
import triton.language as tl

LEVELS = tl.constexpr(256)


@triton.jit
def luma_kernel(rgb_ptr, luma_ptr, pixels, stride_frame, stride_channel, BLOCK: tl.constexpr):
    frame = tl.program_id(1)
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    ok = index < pixels
    source = rgb_ptr + frame * stride_frame + index
    red = tl.load(source, mask=ok, other=0).to(tl.int32)
    green = tl.load(source + stride_channel, mask=ok, other=0).to(tl.int32)
    blue = tl.load(source + 2 * stride_channel, mask=ok, other=0).to(tl.int32)
    tl.store(luma_ptr + frame * pixels + index, (77 * red + 150 * green + 29 * blue + 128) >> 8, mask=ok)


@triton.jit
def clip_counts(counts, ceiling, ROUNDS: tl.constexpr):
    for _ in tl.static_range(ROUNDS):
        excess = tl.sum(tl.maximum(counts - ceiling, 0.0), 0)
        counts = tl.minimum(counts, ceiling) + excess / LEVELS
    return counts


@triton.jit
def curve_kernel(luma_ptr, curve_ptr, previous_ptr, entropy_ptr, height, width, tile_h, tile_w, tiles_x,
                 stride_frame, stride_row, stride_curve_frame, clip_limit, smoothing,
                 BLOCK_H: tl.constexpr, BLOCK_W: tl.constexpr, ROUNDS: tl.constexpr, TEMPORAL: tl.constexpr):
    tile = tl.program_id(0)
    frame = tl.program_id(1)
    top = (tile // tiles_x) * tile_h
    left = (tile % tiles_x) * tile_w
    bottom = tl.minimum(top + tile_h, height)
    right = tl.minimum(left + tile_w, width)
    level = tl.arange(0, LEVELS)

    counts = tl.zeros((LEVELS,), tl.int32)
    for y0 in range(top, bottom, BLOCK_H):
        for x0 in range(left, right, BLOCK_W):
            y = y0 + tl.arange(0, BLOCK_H)
            x = x0 + tl.arange(0, BLOCK_W)
            inside = (y < bottom)[:, None] & (x < right)[None, :]
            patch = tl.load(luma_ptr + frame * stride_frame + y[:, None] * stride_row + x[None, :],
                            mask=inside, other=0)
            counts += tl.histogram(tl.ravel(patch), LEVELS, mask=tl.ravel(inside))

    area = ((bottom - top) * (right - left)).to(tl.float32)
    share = counts.to(tl.float32) / area
    entropy = -tl.sum(tl.where(counts > 0, share * tl.log2(share + 1e-12), 0.0), 0)
    tl.store(entropy_ptr + frame * tl.num_programs(0) + tile, entropy)

    clipped = clip_counts(counts.to(tl.float32), clip_limit * area / LEVELS, ROUNDS)
    curve = tl.cumsum(clipped, 0) * ((LEVELS - 1) / area)
    curve = tl.where(entropy < 1.0, level.to(tl.float32), curve)  # a flat tile has only noise to stretch
    if TEMPORAL:
        curve += smoothing * (tl.load(previous_ptr + tile * LEVELS + level) - curve)
    tl.store(curve_ptr + frame * stride_curve_frame + tile * LEVELS + level, curve)


@triton.jit
def neighbours(position, size, count):
    centre = (position.to(tl.float32) + 0.5) / size - 0.5
    low = tl.floor(centre)
    return tl.maximum(low.to(tl.int32), 0), tl.minimum(low.to(tl.int32) + 1, count - 1), centre - low


@triton.jit
def apply_kernel(luma_ptr, curve_ptr, out_ptr, pixels, width, tile_h, tile_w, tiles_y, tiles_x,
                 stride_curve_frame, BLOCK: tl.constexpr):
    frame = tl.program_id(1)
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    ok = index < pixels
    level = tl.load(luma_ptr + frame * pixels + index, mask=ok, other=0).to(tl.int32)
    up, down, fy = neighbours(index // width, tile_h, tiles_y)
    west, east, fx = neighbours(index % width, tile_w, tiles_x)
    curves = curve_ptr + frame * stride_curve_frame + level
    upper = tl.load(curves + (up * tiles_x + west) * LEVELS, mask=ok) * (1 - fx)
    upper += tl.load(curves + (up * tiles_x + east) * LEVELS, mask=ok) * fx
    lower = tl.load(curves + (down * tiles_x + west) * LEVELS, mask=ok) * (1 - fx)
    lower += tl.load(curves + (down * tiles_x + east) * LEVELS, mask=ok) * fx
    value = tl.clamp(upper * (1 - fy) + lower * fy + 0.5, 0.0, 255.0)
    tl.store(out_ptr + frame * pixels + index, value.to(tl.uint8), mask=ok)


def equalize(frames, previous, tiles=(6, 8), clip_limit=3.0, smoothing=0.6):
    count, _, height, width = frames.shape
    tiles_y, tiles_x = tiles
    tile_h, tile_w = triton.cdiv(height, tiles_y), triton.cdiv(width, tiles_x)
    pixels = height * width
    flat_grid = (triton.cdiv(pixels, 1024), count)

    luma = torch.empty(count, height, width, dtype=torch.uint8, device="cuda")
    luma_kernel[flat_grid](frames, luma, pixels, frames.stride(0), frames.stride(1), BLOCK=1024)
    curves = torch.empty(count, tiles_y * tiles_x, 256, device="cuda")
    entropy = torch.empty(count, tiles_y * tiles_x, device="cuda")
    curve_kernel[(tiles_y * tiles_x, count)](
        luma, curves, previous, entropy, height, width, tile_h, tile_w, tiles_x,
        luma.stride(0), luma.stride(1), curves.stride(0), clip_limit, smoothing,
        BLOCK_H=16, BLOCK_W=64, ROUNDS=3, TEMPORAL=previous is not None, num_warps=8)
    out = torch.empty_like(luma)
    apply_kernel[flat_grid](luma, curves, out, pixels, width, tile_h, tile_w, tiles_y, tiles_x, curves.stride(0),
                            BLOCK=1024)
    return out, curves[-1]


if __name__ == "__main__":
    torch.manual_seed(4)
    curves = torch.arange(256.0, device="cuda").repeat(48, 1)
    for _ in range(2):
        frames = torch.randint(40, 140, (3, 3, 270, 480), dtype=torch.uint8, device="cuda")
        out, curves = equalize(frames, curves)
        print(out.shape)
