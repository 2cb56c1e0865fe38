"""Run-time faults where there is no card."""

import pytest

from trimton.diagnosis.detections import detected_failure
from trimton.model.result import Executed, Outcome, Status
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.problems import rerun
from trimton.problems.device_fault import two_launches
from trimton.reduce.python.start import whole_script
from trimton.report.document import ResultDocument
from trimton.report.markdown import to_markdown
from trimton.runner import card_trials

HEAD = """\
import torch, triton, triton.language as tl
from triton.language.extra import libdevice
torch.set_default_device("cuda")
"""
ROUTED = """
@triton.jit
def route(slots):
    row = tl.program_id(0)
    tl.store(slots + row, tl.where(row == 70, -(1 << 28), row))

@triton.jit
def scatter(slots, out):
    slot = tl.load(slots + tl.program_id(0))
    tl.store(out + slot, 1.0)

slots = torch.empty(100, dtype=torch.int32)
route[(100,)](slots)
scatter[(100,)](slots.long().clone(), torch.zeros(100))
"""
SEMANTICS = """
@triton.jit
def linear(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2

@triton.jit
def k(x, ints, counts, out, n):
    row, i = tl.program_id(0), tl.arange(0, 16)
    if row == 4:
        return
    v, j = tl.load(x + row * 16 + i), tl.load(ints + i)
    out += row * 16 + i
    total = v * 0
    for step in range(row):
        total += v * ((step - 2) % n)
    tl.store(out, total)
    tl.store(out + 80, j // n + j % n + (j >> 1) + (j.to(tl.uint32) >> 28))
    tl.store(out + 160, tl.associative_scan((v, v), 0, linear)[1])
    tl.store(out + 240, tl.cumsum(v, 0, reverse=True) + tl.argmax(v, 0))
    tl.store(out + 320, (libdevice.tanh(v) * 1e-7).to(tl.bfloat16).to(tl.float32) * 1e7, mask=(i > 1) & (i < 9))
    square = tl.load(x + i[:, None] * 4 + i[None, :])
    tl.store(out + 400, tl.sum(tl.dot(square, tl.trans(square)), 0))
    tl.atomic_add(counts + (i & 3), 1)

x, ints, counts = torch.randn(5, 16), torch.arange(-8, 8, dtype=torch.int32), torch.zeros(4, dtype=torch.int32)
out = torch.zeros(6, 5, 16)
k[(5,)](x, ints, counts, out, 3)
scan, square, lanes = x.clone(), x.as_strided((16, 16), (4, 1)), torch.arange(16)
for at in range(1, 16):
    scan[:, at] += scan[:, at - 1] * x[:, at]
wanted = [
    x * torch.tensor([0, -2, -3, -3, 0])[:, None],
    ints.div(3, rounding_mode="trunc") + ints.fmod(3) + (ints >> 1) + 15 * (ints < 0) + 0 * x,
    scan,
    x.flip(1).cumsum(1).flip(1) + x.argmax(1, keepdim=True),
    x.tanh().bfloat16().float() * ((lanes > 1) & (lanes < 9)),
    (square @ square.T).sum(0) + 0 * x,
]
for got, want in zip(out, wanted):
    torch.testing.assert_close(got[:4], want[:4], rtol=1e-2, atol=1e-2)
assert torch.equal(out[:, 4], torch.zeros(6, 16)) and torch.equal(counts, torch.full_like(counts, 16))
"""


def kernel(body, host="k[(1,)](x, out)", before=""):
    setup = f"x, out = torch.rand(10), torch.zeros(10)\n{before}"
    lines = "".join(f"    {line}\n" for line in body.split("; "))
    return f"@triton.jit\ndef k(x, out):\n    i = tl.arange(0, 16)\n{lines}\n{setup}\n{host}\n"


COPY = "tl.store(out + i, tl.load(x + i, i < 10), i < 10)"
OFF_BY_LITTLE = "tl.store(out + i, tl.load(x + i, i < 10) * 1.00001, i < 10)"
INDEXED = "tl.store(out + tl.load(x).to(tl.int32) - 1, 1.0)"
RUN = "k[(1,)](x, out)\n"
OTHER_ASSERT = "assert out.mean().item() == 0"
ASM_STORE = "'st.global.b32 [$1], 0x3f800000;mov.b32 $0, 0;', '=r,l'"
REDRAWN = "state = torch.cuda.get_rng_state()\nfirst = torch.rand(10)\ntorch.cuda.set_rng_state(state)\n"
HUGE = "x = torch.ones(1 << 30)"


@pytest.fixture
def interpreted(runner):
    def run(source):
        script = Trial.of_script(HEAD + source, TARGETS["sm_90"], traced=False)
        return runner.run(card_trials.interpreted(script, runner.options, fitting_kernels=None))

    return run


def test_a_wild_store_is_reduced_and_traced_to_the_kernel_that_wrote_its_index(quickly_minimized, runner, monkeypatch):
    monkeypatch.setattr(two_launches, "SEARCH_SECONDS", 0)  # only the opening passes, so the input must be longer
    found = quickly_minimized(f"{HEAD}sizes = {list(range(60))}\n{ROUTED}", use_gpu=False)
    result = ResultDocument.of(found).to_result(found.artifacts)
    failure = result.failure
    assert (failure.kind, failure.kernel, failure.blame) == ("illegal_access", "scatter", "kernel")
    assert (result.simulated, result.executed, result.confirmed) == (True, Executed.INTERPRETER, 2)
    assert "not on a card" in result.summary and result.origin.failing.code == "tl.store(out + slot, 1.0)"
    assert any("program (70, 0, 0) of the kernel `route`" in note for note in result.notes)
    assert "route" not in result.artifacts["minimized.py"] and result.size_after <= result.size_before
    both = result.artifacts["two_launches.py"]
    assert "route[(1,)](" in both and both in to_markdown(result)
    runs = {(each.program, each.outcome) for each in result.observations}
    assert {("two_launches", Outcome.SAME), ("second_launch", Outcome.PASSES)} <= runs
    scripts = (result.artifacts["minimized.py"], result.artifacts["passing.py"], both.replace("route[(1,)]", ""))
    for source, outcome in zip(scripts, (Outcome.SAME, Outcome.PASSES, Outcome.PASSES), strict=True):
        script = Trial.of_script(source, TARGETS["sm_90"])
        trial = rerun.trial_for(script, failure, result.executed, runner.options)
        assert rerun.classify(failure, trial, runner.run(trial)).outcome is outcome


def test_a_read_that_is_masked_off_later_is_only_undefined_behaviour(quickly_minimized):
    result = quickly_minimized(
        HEAD + kernel("tl.store(out, tl.sum(tl.where(i < 10, tl.load(x + i), 0)))"), use_gpu=False
    )
    assert (result.status, result.executed, result.finished) == (Status.NEEDS_GPU, Executed.INTERPRETER, True)
    assert "every program of 1 launch" in result.summary
    assert any("reads bytes 40 to 63" in note and "undefined behaviour" in note for note in result.notes)


def test_a_script_takes_the_branch_that_its_kernel_chose(interpreted):
    run = interpreted(kernel("tl.store(out, 4.0)", "k[(1,)](x, out)\nif out[0] > 3:\n    k[(1,)](x, out[:0].clone())"))
    assert (run.facts.coverage.launches, detected_failure(run).kind, run.gaps) == (2, "sanitizer", ())


def test_operations_compute_what_torch_does(interpreted):
    run = interpreted(SEMANTICS)
    seen = run.facts.coverage
    assert (run.failure, seen.obstacles, seen.held_checks, seen.open_checks) == (None, [], 8, 0)


@pytest.mark.parametrize(
    ("source", "kind", "line"),
    [
        (kernel("v = tl.load(x + i); tl.store(out, tl.sum(v))"), "sanitizer", "v = tl.load"),
        (
            kernel(
                "at = tl.program_id(0) * 4096; tl.store(x + at, 0)", "k[(600_000,)](x, out)", "x = torch.empty(5 << 29)"
            ),
            "illegal_access",
            "* 4096",
        ),
        (
            kernel("tl.device_assert(tl.load(x + 3) > 2, 'small')", "k[(1,)](x, out, debug=True)"),
            "device_assert",
            "'small'",
        ),
        (
            kernel(
                "at = x + tl.arange(0, 1024); at = tl.multiple_of(at, 16); tl.store(out, tl.sum(tl.load(at)))",
                "k[(1,)](torch.ones(2000)[1:], out)",
            ),
            "misaligned",
            "multiple_of",
        ),
        (
            kernel("top = tl.max(-tl.load(x + i, i < 10)); tl.store(out, top)", "k[(1,)](x + 1, out)")
            + "assert (out[0] - (-x - 1).max()).abs() < 0.01",
            "wrong_result",
            "tl.max",
        ),
        (
            kernel("old = tl.load(out); tl.store(out, old + 1)", "k[(8,)](x, out)")
            + "assert torch.allclose(out[:1], torch.full([1], 8.0))",
            "wrong_result",
            "old + 1",
        ),
        (
            kernel("root = tl.sqrt(tl.load(x) - 2); tl.store(out + i, root + i, i < 10)")
            + "if not out.isfinite().all():\n    raise ValueError('bad')",
            "wrong_result",
            "tl.sqrt",
        ),
    ],
    ids=["a stray read that is used", "int32 wraps", "assert", "promise", "padding", "race", "NaN"],
)
def test_it_names_the_kind_and_the_line(interpreted, source, kind, line):
    run = interpreted(source)
    assert detected_failure(run).kind == kind
    assert line in (run.facts.detected or run.facts.wrong_values).origin.failing.code


@pytest.mark.parametrize(
    "source",
    [
        kernel(INDEXED, before=HUGE),
        kernel(COPY, "k[(1,)](x, out)\ntorch.testing.assert_close(out, torch.ones(10))", HUGE),
        kernel(COPY, "k[(1,)](x, out)\nk[(1,)](x, torch.empty(int(out.sum())))", HUGE),
        kernel(OFF_BY_LITTLE, "k[(1,)](x, out)\nassert torch.equal(out, x)"),
        kernel(COPY, "k[(1,)](x, out)\nassert torch.allclose(out[:1], torch.tensor([0.399]))"),
        kernel(COPY, "g = torch.cuda.CUDAGraph()\nwith torch.cuda.graph(g):\n    k[(1,)](x, out)")
        + "x += 1\ng.replay()\nassert torch.allclose(out, x)",
        kernel("at = tl.multiple_of(x + i, 16); tl.store(out, tl.sum(tl.load(at, i < 9)))", "k[(1,)](x[1:], out)"),
        kernel("tl.store(out + tl.inline_asm_elementwise('mov.b32 $0, 1;', '=r,r', [i], tl.int32, True, 1) - 1, 1.0)"),
        kernel(
            "tl.store(out + tl.load(x), 1.0)",
            "k[(1,)](torch.tensor([(x.data_ptr() - out.data_ptr()) // 4]), out)",
        ),
        kernel(
            "tl.store(out + tl.load(x), 1.0)",
            "k[(1,)](torch.tensor([(x.untyped_storage().data_ptr() - out.untyped_storage().data_ptr()) // 4]), out)",
        ),
        kernel(
            f"tl.store(out, 0.0); tl.inline_asm_elementwise({ASM_STORE}, [(out + i).to(tl.int64)], tl.int32, False, 1)",
            "k[(1,)](x, out := torch.zeros(16))\nassert torch.equal(out, torch.ones(16))",
        ),
        kernel(COPY, f"{RUN}assert not torch.allclose(out, x + 1)\n{OTHER_ASSERT}"),
        kernel(COPY, f"{RUN}turned = out * x.cos() - x.sin()\nassert turned.mean().item() == 0"),
        kernel(COPY, f"{RUN}same = torch.equal(out, x + 1)\nif out.mean().item():\n    raise SystemExit(1)"),
        kernel(COPY, f"{RUN}while not torch.allclose(out, x * 0 + 1):\n    out = out.sqrt()\n{OTHER_ASSERT}"),
        kernel(OFF_BY_LITTLE, f"{RUN}if torch.equal(out, x):\n    k[(1,)](x, out[:0].clone())"),
        kernel(COPY, f"{RUN}assert torch.equal(out, x.int())", "x, out = x * 1e20, out.int()"),
        kernel(COPY, f"{RUN}assert torch.equal(out.topk(5).indices, torch.arange(5))", "x = x * 0"),
        kernel(COPY, f"{RUN}assert torch.equal(out.repeat(500).argsort(), x.repeat(500).argsort(stable=True))"),
        kernel("tl.store(out, tl.sum(tl.exp(tl.load(x + i) + tl.where(i < 10, 0, -1e6))))"),
        kernel(COPY, f"{RUN}{REDRAWN}assert torch.equal(out * first, x * first * (first == torch.rand(10)))"),
        kernel(COPY, "with torch.cuda.graph(torch.cuda.CUDAGraph()):\n    k[(1,)](x, out)\nassert out.equal(x * 0)"),
        kernel(
            COPY,
            f"{RUN}assert out.equal(torch.tensor([huge[0]] * 10))",
            "x, huge = x.new_ones(10), torch.ones(1 << 30)",
        ),
    ],
    ids=[
        *("an unknown index", "an unknown result", "an unknown size", "rounding", "a card's random numbers"),
        *("a CUDA graph", "a promise that nothing relies on", "inline assembly", "the distance to another tensor"),
        *("that to another storage", "assembly that stores", "an assert after a wanted difference"),
        *("an assert after a formula", "an exit for another reason", "convergence", "a branch on a small difference"),
        *("a conversion that saturates", "ties", "equal elements in a sort"),
        *("an additive mask", "a restored generator", "a capture", "unknown values in a list"),
    ],
)
def test_what_a_card_would_pass_is_no_finding(interpreted, source):
    run = interpreted(source)
    assert run.facts.coverage.executed_programs and not run.trouble
    assert detected_failure(run) is None


COUNTING = """
def one():
    triton.testing.assert_close(out, x + 1)
def main():
    bad = 0
    try:
        one()
    except AssertionError:
        bad += 1
    return bad
exit(main())
"""
IN_UNITTEST = """
import unittest
class Test(unittest.TestCase):
    def test(self):
        self.assertTrue(out.allclose(x + 1))
unittest.main()
"""


@pytest.mark.parametrize(
    "check",
    [
        "first, second = out.allclose(x + 1), out.allclose(x)\nassert first and second",
        "for step in (1e-6, 1):\n    error = (out - (x + step)).norm().item()\n    assert error == 0",
        "k[(1,)](x, out := x * 0)\nif not out.equal(x + 1):\n    raise SystemExit(1)",
        COUNTING,
        IN_UNITTEST,
    ],
    ids=["not the last", "after one that fails by little", "an exit", "a count of failures", "unittest"],
)
def test_a_comparison_is_followed_to_the_failure_that_it_decides(interpreted, check):
    assert detected_failure(interpreted(kernel(COPY, RUN + check))).kind == "wrong_result"


def test_a_kernel_that_stores_nothing_is_behind_its_output(interpreted):
    source = kernel("tl.store(out + i, tl.load(x), tl.program_id(0) > i)", f"{RUN}assert out.allclose(x)")
    assert detected_failure(interpreted(source)).kernel == "k"


def test_the_copy_of_a_test_file_that_is_reduced_runs_its_tests(interpreted, runner):
    source = kernel(COPY, "def test():\n    k[(1,)](x, out)\n    assert out.allclose(x + 1)")
    tests = Trial.of_script(source, TARGETS["sm_90"], action="pytest")
    assert detected_failure(interpreted(whole_script(card_trials.interpreted(tests, runner.options)))).kernel == "k"
