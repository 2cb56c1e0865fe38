"""Kernels that count as long, with the bounds for that lowered."""

import pytest

from tests.jobs import Forking
from trimton import pipeline
from trimton.model.case import Case, Environment, Form
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.runner.job import Job

DOT_ON_TURING = """\
import torch
import triton
import triton.language as tl


@triton.jit
def square(src, dst, n, TILE: tl.constexpr):
    i = tl.arange(0, TILE)
    tile = i[:, None] * n + i[None, :]
    x = tl.load(src + tile, mask=i[:, None] < n, other=0.0)
    tl.store(dst + tile, tl.dot(x, x) + 1.0)


x = torch.randn(32, 32).cuda()
square[(1,)](x, torch.empty_like(x), 32, TILE=32)
"""

SLOW_THEN_BAD_RANGE = """\
import torch
import triton
import triton.language as tl


@triton.constexpr_function
def dawdle():
    import time

    end = time.process_time() + 1
    while time.process_time() < end:
        pass
    return 1


@triton.jit
def kernel(p):
    x = dawdle()
    y = tl.arange(0, 3)
{filler}    tl.store(p + y, x)


kernel[(1,)](torch.empty(4, device="cuda"))
"""


def minimized(script, release, target, **options):
    case = Case(Form.SCRIPT, "repro.py", {"repro.py": script.encode()}, Environment(release, (TARGETS[target],)))
    with Forking(release, (), Options(jobs=1, bisect=False, mlir=False, **options)) as runner:
        pipeline.run(job := Job(case, runner, pipeline.REPORTER))
    return job.result()


def test_a_long_kernel_loses_its_end_before_a_control_is_looked_for(monkeypatch):
    monkeypatch.setattr("trimton.problems.compiler.script.LONG_KERNEL_STATEMENTS", 20)
    # The whole kernel compiles on no NVIDIA target: its last dot needs too much shared memory.
    ending = "    y = tl.dot(x, x)\n" + "    y = y * 1.5 + x\n" * 20 + "    tl.store(dst + tile, y)\n"
    ending += "    big = tl.load(src + tl.zeros((256, 512), tl.int32))\n"
    ending += "    tl.store(dst, tl.sum(tl.sum(tl.dot(big, tl.trans(big)), 1), 0))\n"
    result = minimized(
        DOT_ON_TURING.replace("    tl.store(dst + tile, tl.dot(x, x) + 1.0)\n", ending), "2.2.0", "sm_75"
    )
    assert (result.control, result.size_after <= 80) == ("2.2.0 sm_80", True)
    # Triton 2 names a stage, and no pass.
    failure = result.failure
    assert (failure.stage, failure.pass_name, failure.message) == ("llir", None, "IndexError: map::at")


@pytest.mark.parametrize(("statements", "kind"), [(40, "frontend_error"), (5, "compile_hang")])
def test_a_slow_step_hides_no_failure_of_a_long_kernel(monkeypatch, statements, kind):
    monkeypatch.setattr("trimton.reproduce.script.LONG_LAUNCH_LINES", 40)
    script = SLOW_THEN_BAD_RANGE.format(filler="    x = x + 1\n" * statements)
    result = minimized(script, "3.6.0", "sm_90", hang_seconds=0.5, budget=0.1)
    assert (result.failure.kind, result.confirmed) == (kind, 2)
