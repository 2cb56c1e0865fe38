"""What fills the memory of a kernel that does not fit, and what fits, with the real compiler."""

import json
from dataclasses import replace

import pytest

from tests.jobs import problem_in
from trimton.bisect.seeking import seek_workarounds_first
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.report.document import ResultDocument
from trimton.report.markdown import to_markdown
from trimton.report.terminal import LiveProgress
from trimton.runner.runner import Runner

KERNEL = """\
import torch
import triton
import triton.language as tl

@triton.jit
def matmul(p, n, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, DEPTH: tl.constexpr):
    m, c, k = tl.arange(0, BLOCK_M), tl.arange(0, BLOCK_N), tl.arange(0, DEPTH)
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for i in range(n):
        a = tl.load(p + i * 16 + m[:, None] * DEPTH + k[None, :])  # rows | left
        b = tl.load(p + i * 32 + k[:, None] * BLOCK_N + c[None, :])
        total = tl.dot(a, b, total)
    tl.store(p + m[:, None] * BLOCK_N + c[None, :], total)

x = torch.empty(16, dtype=torch.float16, device="cuda")
"""
STAGED = KERNEL + "matmul[(1,)](x, 8, 32, 16, 256, num_stages=7)\n"
# It ends once the memory is explained, which spares these large kernels LLVM and ptxas.
ONLY_ALLOCATES = """\
import os, sys
[hooks] = [module for name, module in sys.modules.items() if name.endswith(".too_large")]
explain = hooks._explain
hooks._explain = lambda *args: (explain(*args), os._exit(0))
"""


@pytest.fixture(scope="module")
def runner():
    with Runner("3.6.0", (), Options(jobs=1, bisect=False, budget=3600)) as runner:
        yield runner


def answered(script, runner, listener=None):
    problem = problem_in(script, "sm_86", runner, listener)
    seek_workarounds_first(problem)
    return problem.job.result()


def overflow(runner, script, target, release=None):
    run = runner.run(Trial.of_script(ONLY_ALLOCATES + script, TARGETS[target], release=release, capture=True))
    [(_, use)] = run.facts.overflows
    return use, [each for each in use.buffers if each.at_peak]


def test_each_buffer_is_given_with_its_line_and_then_what_fits(runner, capsys):
    with LiveProgress() as live:
        result = answered(STAGED, runner, live.show)
    use, fit = result.memory, result.nearest_fit
    peak = [(each.size, each.stages, each.shape, each.source.line) for each in use.buffers if each.at_peak]
    assert peak == [(6 * 32 * 256 * 2, 6, (32, 256), 10), (6 * 256 * 16 * 2, 6, (256, 16), 11)]
    assert (use.required, use.limit, use.unattributed) == (147456, 101376, 0)
    assert (fit.config, fit.required) == ({"num_stages": "5"}, 98304)  # no block divides its axis
    shown = capsys.readouterr().err
    assert shown.count("pipelined load, 6 stages") == 2
    assert shown.index("98,304  pipelined") < shown.index("Looking for the nearest") < shown.index("`num_stages=5`")
    [row] = [line for line in to_markdown(result).splitlines() if line.startswith("| 98,304 |")]
    assert "32x256xf16 | `minimized.py:10` `a = tl.load(" in row and row.replace("\\|", "").count("|") == 5
    stored = ResultDocument.read(json.loads(json.dumps(ResultDocument.of(result).to_json()))).to_result({})
    assert (stored.memory, stored.nearest_fit) == (use, fit)


def test_several_values_shrink_together_where_none_is_enough(runner):
    tiled = KERNEL.replace(
        "    total = tl.zeros", "    p += tl.program_id(0) * BLOCK_M * BLOCK_N\n    total = tl.zeros"
    )
    problem = problem_in(tiled + "matmul[(1,)](x, 8, 64, 64, 1024, num_stages=1)", "sm_86", runner)
    seek_workarounds_first(problem)
    result = problem.job.result()
    assert result.nearest_fit.config == {"BLOCK_M": "16", "BLOCK_N": "32"}
    assert result.nearest_fit.required <= result.memory.limit < result.memory.required


def test_of_configs_that_need_the_same_it_is_the_failing_one(runner):
    configs = '[triton.Config({"BLOCK_M": m, "BLOCK_N": n}, num_stages=7) for m, n in ((32, 16), (16, 32))]'
    problem = problem_in(f"{KERNEL}triton.autotune({configs}, [])(matmul)[(1,)](x, 8, DEPTH=256)", "sm_86", runner)
    result = problem.job.result()
    assert result.origin.config["BLOCK_M"] == "32"
    assert result.memory.buffers[0].shape == (32, 256)


@pytest.mark.parametrize(("release", "target"), [("3.3.1", "gfx942"), ("3.6.0", "sm_90"), ("3.6.0", "sm_100")])
def test_the_buffers_add_up_to_the_compilers_figure(runner, release, target):
    use, peak = overflow(runner, KERNEL + "matmul[(1,)](x, 8, 128, 128, 256, num_stages=4)", target, release)
    assert sum(each.size for each in peak) == use.required > use.limit
    assert {each.source.code[:3] for each in peak[:2]} == {"a =", "b ="}
    assert all(each.size for each in use.buffers)


def test_buffers_of_one_helper_are_told_apart_by_their_calls(runner):
    token = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3o"
    helper = "@triton.jit\ndef tile(p):\n    return tl.load(p)\n\n@triton.jit"
    script = KERNEL.replace("tl.load(", "tile(").replace("@triton.jit", helper).replace("rows | left", token)
    result = problem_in(script + "matmul[(1,)](x, 8, 32, 32, 256, num_stages=5)", "sm_86", runner).job.result()
    peak = sorted((each.caller.line, each.source.line) for each in result.memory.buffers if each.at_peak)
    assert peak == [(14, 7), (15, 7)]
    report = to_markdown(replace(result, artifacts={}))
    assert "`minimized.py:14` `a = tile(" in report and ", in `minimized.py:7`" in report and token not in report


def test_scratch_space_is_measured_by_the_compiler(runner):
    gathers = "    v = tl.arange(0, 32768)\n    tl.store(p + v, tl.gather(tl.load(p + v).to(tl.float32), v ^ n, 0))\n"
    script = KERNEL.replace("    for i", f"{gathers}    for i") + "matmul[(1,)](x, 8, 16, 16, 16)"
    use, [gather] = overflow(runner, script, "sm_86")
    assert (gather.purpose, gather.size, gather.dtype, use.unattributed) == ("gather", 131072, "f32", 0)
    assert "pipelined load" in [each.purpose for each in use.buffers if not each.at_peak]


def test_tensor_memory_is_counted_in_columns(runner):
    twice = KERNEL.replace("    for i", "    other = total\n    for i").replace(", total)\n\n", ", total + other)\n\n")
    twice = twice.replace("        total = ", "        other = tl.dot(a + 1, b, other)\n        total = ")
    use, peak = overflow(runner, twice + "matmul[(1,)](x, 8, 256, 256, 16, num_stages=1, num_warps=8)", "sm_100")
    assert (use.memory, [each.size for each in peak[:2]], use.unattributed) == ("tensor memory", [512, 512], 0)


def test_what_no_buffer_accounts_for_is_named_and_lines_are_masked(runner):
    token = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3o"
    result = problem_in(STAGED.replace("rows | left", token), "sm_86", runner).job.result()
    first, second, *_ = result.memory.buffers
    partly = replace(
        result.memory, buffers=[first, replace(second, size=None, at_peak=False)], unattributed=second.size
    )
    report = to_markdown(replace(result, memory=partly, artifacts={}))
    assert "| 49,152 | unattributed: gaps, or buffers of unknown size |" in report
    assert "a = tl.load(" in report and token not in report
