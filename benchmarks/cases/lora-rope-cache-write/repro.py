"""Writes one step's keys into a paged cache: an optional LoRA update, then RoPE, then the store."""

import torch
import triton
import triton.language as tl

NO_ADAPTER = tl.constexpr(-1)


@triton.jit
def slot_kernel(table_ptr, request_ptr, position_ptr, slot_ptr, n_tokens, stride_table,
                PAGE: tl.constexpr, BLOCK: tl.constexpr):
    token = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    ok = token < n_tokens
    request = tl.load(request_ptr + token, mask=ok, other=0)
    position = tl.load(position_ptr + token, mask=ok, other=0)
    page = tl.load(table_ptr + request * stride_table + position // PAGE, mask=ok, other=0)
    tl.store(slot_ptr + token, page * PAGE + position % PAGE, mask=ok)


@triton.jit
def rotate(x, position, log_base, HEADS: tl.constexpr, DIM: tl.constexpr):
    even, odd = tl.split(tl.reshape(x, (HEADS, DIM // 2, 2)))
    angle = position.to(tl.float32) * tl.exp(tl.arange(0, DIM // 2).to(tl.float32) * (-2.0 * log_base / DIM))
    cos = tl.cos(angle)[None, :]
    sin = tl.sin(angle)[None, :]
    return tl.reshape(tl.join(even * cos - odd * sin, even * sin + odd * cos), (HEADS, DIM))


@triton.jit
def low_rank_update(shrunk_ptr, expand_ptr, offsets, ok, rank, stride_rank, HEADS: tl.constexpr, DIM: tl.constexpr):
    update = tl.zeros((HEADS, DIM), tl.float32)
    for r in range(rank):
        column = tl.load(expand_ptr + r * stride_rank + offsets, mask=ok, other=0.0)
        update += tl.load(shrunk_ptr + r) * column.to(tl.float32)
    return update


@triton.jit
def write_keys_kernel(
    key_ptr, shrunk_ptr, expand_ptr, cache_ptr, order_ptr,
    slot_ptr, position_ptr, adapter_ptr, resident_ptr, rank_ptr, missed_ptr,
    n_heads, log_base, lora_scale,
    stride_key, stride_shrunk, stride_adapter, stride_rank, stride_pool, stride_slot,
    HEADS: tl.constexpr, DIM: tl.constexpr, REORDER: tl.constexpr,
):
    token = tl.program_id(0)
    slot = tl.load(slot_ptr + token)
    if slot < 0:
        return

    head = tl.arange(0, HEADS)
    channel = tl.arange(0, DIM)
    offsets = head[:, None] * DIM + channel[None, :]
    ok = (head < n_heads)[:, None]
    key = tl.load(key_ptr + token * stride_key + offsets, mask=ok, other=0.0).to(tl.float32)
    destination = cache_ptr + slot * stride_slot

    adapter = tl.load(adapter_ptr + token)
    if adapter != NO_ADAPTER:
        place = tl.load(resident_ptr + adapter)
        if place < 0:
            # The scheduler loads the adapter and runs this token again.
            tl.store(missed_ptr + adapter, 1)
            return
        rank = tl.load(rank_ptr + adapter)
        key += lora_scale / rank * low_rank_update(
            shrunk_ptr + token * stride_shrunk, expand_ptr + place * stride_adapter,
            offsets, ok, rank, stride_rank, HEADS, DIM)
        destination += stride_pool  # adapted keys cannot be shared as prefixes, so they have their own pool

    key = rotate(key, tl.load(position_ptr + token), log_base, HEADS, DIM)
    if REORDER:
        key = tl.gather(key, tl.load(order_ptr + offsets, mask=ok, other=0), 1)
    tl.store(destination + offsets, key.to(cache_ptr.dtype.element_ty), mask=ok)


class KeyWriter:
    def __init__(self, heads=6, dim=64, pages=64, page=16, adapters=8, resident=3, max_rank=16):
        self.heads, self.dim, self.page = heads, dim, page
        ints = dict(dtype=torch.int32, device="cuda")
        self.cache = torch.zeros(2, pages * page, heads, dim, dtype=torch.bfloat16, device="cuda")
        self.table = torch.randperm(pages, **ints).view(8, -1)
        self.expand = torch.randn(resident, max_rank, heads * dim, dtype=torch.bfloat16, device="cuda")
        self.resident = torch.tensor([*range(resident), *[-1] * (adapters - resident)], **ints)
        self.ranks = torch.randint(4, max_rank + 1, (adapters,), **ints)
        self.missed = torch.zeros(adapters, **ints)
        self.order = torch.rand(heads, dim, device="cuda").argsort(1).int()  # outlier channels first

    def write(self, keys, shrunk, requests, positions, adapters):
        tokens = keys.shape[0]
        slots = torch.full((tokens,), -1, dtype=torch.int32, device="cuda")
        slot_kernel[(triton.cdiv(tokens, 128),)](
            self.table, requests, positions, slots, tokens, self.table.stride(0), PAGE=self.page, BLOCK=128)
        write_keys_kernel[(tokens,)](
            keys, shrunk, self.expand, self.cache, self.order,
            slots, positions, adapters, self.resident, self.ranks, self.missed,
            self.heads, 13.1224, 32.0,
            keys.stride(0), shrunk.stride(0), self.expand.stride(0), self.expand.stride(1),
            self.cache.stride(0), self.cache.stride(1),
            HEADS=triton.next_power_of_2(self.heads), DIM=self.dim, REORDER=True, num_warps=2)
        return self.missed.nonzero().flatten().tolist()


if __name__ == "__main__":
    torch.manual_seed(2)
    writer = KeyWriter()
    tokens = 40
    index = torch.arange(tokens, dtype=torch.int32, device="cuda")
    missed = writer.write(
        keys=torch.randn(tokens, 6, 64, dtype=torch.bfloat16, device="cuda"),
        shrunk=torch.randn(tokens, 16, device="cuda"),
        requests=index % 8,
        positions=index // 8 + 30,
        adapters=index % 8 % 5 - 1,
    )
    print("adapters to load:", missed)
