"""Small scripts that fail at run time, for a real GPU and for the interpreted one."""

from trimton.intake import read_case
from trimton.intake.case import Hints
from trimton.options import Options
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


def minimized(source, folder, gpu="sm_90", **options):
    (folder / "repro.py").write_text(source)
    return minimize(
        read_case(folder / "repro.py", Hints("3.6.0", gpu)), Options(**{"jobs": 2, "bisect": False} | options)
    )
