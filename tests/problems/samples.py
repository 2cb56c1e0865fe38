"""Small scripts that fail at run time, for a real GPU and for the interpreted one."""

from dataclasses import replace

from trimton.intake import read_case
from trimton.model.case import Hints
from trimton.model.options import Options
from trimton.pipeline import minimize

IMPORTS = "import torch\nimport triton\nimport triton.language as tl\n"

WILD_INDEX = f"""{IMPORTS}
@triton.jit
def gather(table, index, out, n):
    i = tl.program_id(0) * 4 + tl.arange(0, 4)
    row = tl.load(index + i, mask=i < n, other=0)
    tl.store(out + i, 2 * tl.load(table + row), mask=i < n)

table, out = torch.ones(10, device="cuda"), torch.empty(7, device="cuda")
for last in (6, 1 << 40):
    gather[(2,)](table, torch.tensor([0, 1, 2, 3, 4, 5, last], device="cuda"), out, 7)
print(out.sum().item())
"""

PASSES = WILD_INDEX.replace("1 << 40", "9")

# Its first program reads one element too many, which no GPU notices.
TWO_FAULTS = (
    WILD_INDEX.replace("(table, index, out, n)", "(table, index, out, n, bias)")
    .replace("2 * tl.load(table + row)", "tl.load(bias + i) * tl.load(table + row)")
    .replace("out, 7)", "out, 7, torch.ones(3, device='cuda'))")
)

# The compiler's error is far inside what rounding to bfloat16 could explain, and outside what the script allows.
SLIGHTLY_OFF = f"""{IMPORTS}
@triton.jit
def square_plus(x, out):
    places = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tile = tl.load(x + places)
    tl.store(out + places, tl.dot(tile, tile, tile.to(tl.float32)).to(tl.bfloat16))

x = torch.ones(16, 16, device="cuda", dtype=torch.bfloat16)
square_plus[(1,)](x, out := torch.empty_like(x))
torch.testing.assert_close(out, x @ x + x)
"""

WRONG_MEAN = f"""{IMPORTS}
@triton.jit
def mean(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out, tl.sum(tl.load(x + i, mask=i < n, other=0.0)) / BLOCK)

for n in [64, 48]:
    x, out = torch.ones(n, device="cuda"), torch.empty(1, device="cuda")
    mean[(1,)](x, out, n, triton.next_power_of_2(n))
    torch.testing.assert_close(out[0], x.mean())
"""

LOST_UPDATES = f"""{IMPORTS}
@triton.jit
def count(total):
    tl.store(total, tl.load(total) + 1)

programs = 3
for _ in range(20):
    total = torch.zeros(1, device="cuda")
    count[(programs,)](total)
    assert total.item() == programs
"""

# About five seconds on an H100, after which it ends by itself.
LONG_LOOP = f"""{IMPORTS}
@triton.jit
def spin(p, n):
    x = tl.load(p)
    for _ in range(n):
        x = x * 0.999 + 1
    tl.store(p, x)

for n in (1000, 2_000_000_000):
    spin[(1,)](torch.ones(1, device="cuda"), n)
"""

ACCUMULATES = f"""{IMPORTS}
@triton.jit
def square_plus(x, out, scale):
    places = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tile = tl.load(x + places)
    product = tl.dot(tile, tile, tile + 8, input_precision="ieee")
    tl.store(out + places, product * scale)

x, out = torch.rand(16, 16, device="cuda"), torch.empty(16, 16, device="cuda")
square_plus[(1,)](x, out, 3)
torch.testing.assert_close(out, (x @ x + x + 8) * 3)
"""

FAILED_ASSERT = f"""{IMPORTS}
@triton.jit
def lookup(ids, out, n):
    i = tl.load(ids + tl.program_id(0))
    tl.device_assert(i < n, "no such row")
    tl.store(out + i, 1.0)

lookup[(3,)](torch.tensor([0, 5, 2], device="cuda"), torch.empty(8, device="cuda"), 5, debug=True)
torch.cuda.synchronize()
"""
IN_BACKWARD = """\
import threading, torch, triton, triton.language as tl


@triton.jit
def spread(grad, rows, out):
    at = tl.program_id(0)
    tl.store(out + tl.load(rows + at), tl.load(grad + at) * 2)


class Pick(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        out = torch.zeros_like(grad)
        spread[(4,)](grad, torch.tensor([0, 1, 1 << 40, 3], device="cuda"), out)
        return out


def step():
    x = torch.ones(4, device="cuda", requires_grad=True)
    Pick.apply(x).backward(torch.ones_like(x))


threading.Thread(target=step).start()  # as autograd does on a card
"""


def minimized(source, folder, gpu="sm_90", trusted=True, **options):
    (folder / "repro.py").write_text(source)
    case = replace(read_case(folder / "repro.py", Hints("3.6.0", gpu)), trusted=trusted)
    return minimize(case, Options(**{"jobs": 1, "bisect": False} | options))
