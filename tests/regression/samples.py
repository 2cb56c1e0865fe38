IMPORTS = "import torch\nimport triton\nimport triton.language as tl\n"


def script(body, arguments, parameters="src, dst"):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return f"{IMPORTS}@triton.jit\ndef kernel({parameters}):\n{lines}kernel[(1,)]({arguments})\n"


def tensors(*sizes):
    return ", ".join(f'torch.empty({size}, device="cuda")' for size in sizes)


# Triton 3.6.0 asserts on it.
SCAN = script(
    "x = tl.zeros((32, 16), tl.float32)\n"
    "tl.store(ptr, tl.sum(tl.dot(x, tl.trans(x)) * tl.cumsum(tl.zeros((32, 1), tl.float32))))",
    tensors(1),
    "ptr",
)
# Triton 3.6.0 segfaults on it for sm_120, in a pass that another runs.
SPECIALIZED = script(
    "acc = 0.0\nfor _ in tl.range(n, warp_specialize=True):\n    acc = x\ntl.store(ptr, acc)",
    f"{tensors(1)}, 1.0, 2",
    "ptr, x, n",
)
DOUBLES = script("i = tl.arange(0, 4)\ntl.store(dst + i, 2 * tl.load(src + i))", tensors(4, 4))
GATHERS = script(
    "tl.store(dst, tl.load(dst + tl.load(src)) + 3)",
    f'torch.empty(1, dtype=torch.int32, device="cuda"), {tensors(1)}',
)
OVERRUNS = script("i = tl.arange(0, 4)\ntl.store(dst + i, tl.load(src + i))", tensors(4, 1))
CONTENDED = script("p = dst + tl.zeros((256,), tl.int32)\ntl.store(p, tl.load(p) + 1)", tensors(1), "dst")
UNSET_LANES = script("i = tl.arange(0, 4)\ntl.store(dst + i, tl.load(src + i, mask=i < 2))", tensors(4, 4))
