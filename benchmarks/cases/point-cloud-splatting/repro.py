"""Render a point cloud to a depth map and a colour image: a z-buffer pass, then a blending pass."""

import math

import torch
import triton
import triton.language as tl

EMPTY = tl.constexpr(1.0e30)


@triton.jit
def camera_row(camera, row, x, y, z):
    base = camera + 4 * row
    return tl.load(base) * x + tl.load(base + 1) * y + tl.load(base + 2) * z + tl.load(base + 3)


@triton.jit
def project_kernel(points, camera, pixels, depths, count, width, height, focal, near, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < count
    x = tl.load(points + 3 * i, mask=live, other=0.0)
    y = tl.load(points + 3 * i + 1, mask=live, other=0.0)
    z = tl.load(points + 3 * i + 2, mask=live, other=0.0)
    depth = camera_row(camera, 2, x, y, z)
    zoom = focal / tl.maximum(depth, near)
    u = tl.floor(camera_row(camera, 0, x, y, z) * zoom + 0.5 * width).to(tl.int32)
    v = tl.floor(camera_row(camera, 1, x, y, z) * zoom + 0.5 * height).to(tl.int32)
    seen = (depth > near) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
    tl.store(pixels + i, tl.where(seen, v * width + u, -1), mask=live)
    tl.store(depths + i, depth, mask=live)


@triton.jit
def zbuffer_kernel(pixels, depths, zbuffer, stats, count, spare, bias, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    pixel = tl.load(pixels + i, mask=i < count, other=-1)
    seen = pixel >= 0
    depth = tl.where(seen, tl.load(depths + i, mask=seen, other=0.0) + bias, EMPTY)
    # atomic_cas takes no mask, so hidden points aim at a spare cell past the image.
    cell = zbuffer + tl.where(seen, pixel, spare)
    current = tl.load(cell)
    pending = depth < current
    rounds = 0
    while tl.max(pending.to(tl.int32), 0) > 0:
        found = tl.atomic_cas(cell, current, tl.where(pending, depth, current), sem="relaxed")
        pending = pending & (found != current) & (depth < found)
        current = found
        rounds += 1
    tl.atomic_add(stats, tl.sum(seen.to(tl.int32), 0))
    tl.atomic_max(stats + 1, rounds)


@triton.jit
def blend_kernel(pixels, depths, colours, zbuffer, image, count, softness, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    channel = tl.arange(0, 4)[None, :]
    pixel = tl.load(pixels + i, mask=i < count, other=-1)
    seen = pixel >= 0
    behind = tl.load(depths + i, mask=seen, other=0.0) - tl.load(zbuffer + pixel, mask=seen, other=0.0)
    weight = tl.exp(-tl.maximum(behind, 0.0) / softness)
    rgb = tl.load(colours + 3 * i[:, None] + channel, mask=seen[:, None] & (channel < 3), other=1.0)
    tl.atomic_add(image + 4 * pixel[:, None] + channel, rgb * weight[:, None], mask=seen[:, None], sem="relaxed")


def orbit(angle, distance):
    c, s = math.cos(angle), math.sin(angle)
    return torch.tensor([[c, 0.0, s, 0.0], [0.0, 1.0, 0.0, 0.0], [-s, 0.0, c, distance]], device="cuda")


def render(points, colours, camera, width=320, height=240, fov=60.0, block=256):
    count = len(points)
    grid = (triton.cdiv(count, block),)
    focal = 0.5 * width / math.tan(math.radians(fov) / 2)
    pixels = torch.empty(count, dtype=torch.int32, device="cuda")
    depths = torch.empty(count, device="cuda")
    zbuffer = torch.full((width * height + 1,), EMPTY.value, device="cuda")
    image = torch.zeros(height, width, 4, device="cuda")
    stats = torch.zeros(2, dtype=torch.int32, device="cuda")
    project_kernel[grid](points, camera, pixels, depths, count, width, height, focal, 0.1, BLOCK=block)
    zbuffer_kernel[grid](pixels, depths, zbuffer, stats, count, width * height, 1e-3, BLOCK=block)
    blend_kernel[grid](pixels, depths, colours, zbuffer, image, count, 0.02, BLOCK=block)
    return image[..., :3] / image[..., 3:].clamp(min=1e-8), zbuffer[:-1].view(height, width), stats


if __name__ == "__main__":
    torch.manual_seed(9)
    cloud = torch.nn.functional.normalize(torch.randn(50_000, 3, device="cuda"), dim=1)
    picture, depth_map, stats = render(cloud, cloud * 0.5 + 0.5, orbit(0.4, 3.0))
    print(picture.shape, "points in view and most retries:", stats.tolist())
