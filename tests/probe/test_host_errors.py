"""The simulation raises what a card raises, and an error that it may have caused is never the user's."""

from pathlib import Path

import pytest

from tests import snippets
from trimton.intake.magics import Cells
from trimton.model.failure import Kind
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial

FAULTS = Path(__file__).parents[1] / "data" / "faults"
VALUES = """
    gpu, ids = torch.ones(4, 4, device="cuda"), torch.tensor([0, 9], device="cuda")
    out = launch(torch.empty(16, device="cuda"))
"""


@pytest.fixture
def run_fault(runner_for):
    def run(name):
        files = {each: (FAULTS / each).read_bytes() for each in (name, "scan_op.py")}
        return runner_for("3.6.0").run(Trial(files, name, TARGETS["sm_90"]))

    return run


def test_snippets_end_as_on_a_card(runner_for):
    surprises = snippets.surprises(runner_for("3.6.0").run(Trial.of_script(snippets.SCRIPT, TARGETS["sm_90"])))
    assert not surprises, "\n".join(map(str, surprises.items()))


@pytest.mark.parametrize(("name", "words"), [("mixed_devices.py", "same device"), ("shape_check.py", "'shape' do not")])
def test_an_error_that_a_card_raises_is_a_host_error(run_fault, name, words):
    failure = run_fault(name).failure
    assert failure.kind is Kind.HOST_ERROR and words in failure.message


@pytest.mark.parametrize(
    ("cell", "is_gap"),
    [
        ("found = !ls\nfound[0]", True),
        ("%%capture found\nfound.show()", True),
        ("%store -r found\nfound", True),
        ("!ls\nfound", False),
    ],
)
def test_an_error_after_a_magic_that_would_have_set_a_name_is_a_gap(runner_for, cell, is_gap):
    seen = runner_for("3.6.0").run(Trial.of_script(Cells().translate(f"{cell}\n"), TARGETS["sm_90"]))
    assert (seen.failure is None) == is_gap and bool(seen.trouble or seen.gaps) == is_gap


def test_checkpointing_does_not_fail(run_fault):
    seen = run_fault("checkpoint.py")
    assert seen.passed and not seen.gaps and seen.facts.ended


def test_a_branch_on_a_kernels_output_is_a_gap(run_fault):
    seen = run_fault("branch_on_output.py")
    assert seen.passed and "steered the script at branch_on_output.py:9: for n in" in seen.gaps[0].message


def test_what_is_a_device_assert_on_a_card_is_a_gap_and_the_script_goes_on(observe):
    script = """
        gpu[ids], gpu.gather(0, ids[None]), gpu.index_add(0, ids, gpu[:2]), ids // (ids * 0)
        torch.nn.functional.embedding(ids, gpu), torch.nn.functional.cross_entropy(gpu[:2], ids)
        torch.multinomial(-gpu, 2, replacement=True), torch.nn.functional.binary_cross_entropy(gpu * 2, gpu)
        torch._assert_async(gpu.sum() < 0)
        print("went on")
    """
    seen = observe(VALUES, script)
    assert seen.passed and "went on" in seen.output, (seen.failure, seen.gaps)
    assert ["aten.index. The host says: index 9 is out of bounds" in gap.message for gap in seen.gaps] == [True]


@pytest.mark.parametrize(
    "script",
    [
        "torch.nn.functional.one_hot(ids, 4)",
        "assert torch.cuda.device_count() >= 2",
        "import subprocess\nassert subprocess.getoutput('nvidia-smi --query-gpu=name') == 'a card'",
        "hidden = torch.from_dlpack(np.ones(4))\ntorch.ones(4) + torch.ones(4, device=hidden.device)",
        "torch.func.grad(torch.sin)(gpu)",
        "if out.sum() > 0:\n    result = 1\nprint(result)",
        "if out.sum() != 16:\n    misspelt",
        "def prepare():\n    globals()['ready'] = launch(gpu)\nif out[0] > 0:\n    prepare()\nready",
    ],
)
def test_an_error_that_the_simulation_may_have_caused_is_a_gap(observe, script):
    seen = observe(VALUES, script)
    assert seen.passed and any("The script stopped" in gap.message for gap in seen.gaps), seen.failure


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("np.testing.assert_allclose(out.cpu().numpy(), np.ones(4))", "mismatch"),
        ("for size in (16, 4):\n    assert torch.allclose(out, gpu.new_ones(size))", "must match the size"),
        ("torch.randn(4, device='cuda', generator=torch.Generator())", "device type for generator"),
        ("print(out.sum().item(), torch.cuda.device_count())\ntorch.nn.LayerNorm(3).cuda()(out)", "normalized_shape"),
    ],
)
def test_an_error_that_no_value_would_mend_is_a_finding(observe, script, words):
    seen = observe(VALUES, script)
    assert seen.failure and words in seen.failure.message, seen.gaps


@pytest.mark.parametrize(
    "script",
    [
        "for n in out.tolist():\n    if n == 0:\n        continue\n    broken()",
        "def step():\n    if not out.any():\n        return\n    broken()\nstep()",
        "def experts(counts):\n    for n in filter(None, counts):\n        broken()\nexperts(out.tolist())",
        "results = [broken() for n in out.tolist() if n]",
        "size = int(out[0])\nlayers = [launch]\nlayers[0](gpu[: size + 4])",
        "launch(out[out == 0])",
    ],
)
def test_an_output_that_decides_on_a_launch_steers(observe, script):
    seen = observe(VALUES, script)
    assert seen.passed and "steered the script at main.py" in seen.gaps[0].message


def test_an_output_that_is_only_checked_or_shown_steers_nothing(observe):
    script = """
        import logging, math, sys
        class Tracker:
            def report(self, value): pass
        def show(name, error):
            print(f"{name}: {error:.3f}", "ok" if error < 0.1 else "FAILED".lower())
        def test(x):
            y = launch(x)
            x, error = x.cpu().numpy(), (y - 1).abs().max().item()
            show("fill", error)
            Tracker().report(error)
            if error > 0.1 or math.isnan(error):
                logging.warning("worst at %s", np.argmax(x - y.cpu().numpy()))
                show("again", error)
                return False
            return True
        results = []
        for _ in range(2):
            results.append(test(gpu.clone()))
            if not torch.allclose(launch(gpu), gpu):
                broken()
        if triton.testing.do_bench(lambda: launch(gpu)) > 0:
            launch(gpu)
        if not all(results):
            sys.exit(1)
        launch(gpu)
    """
    seen = observe(VALUES, script)
    assert seen.passed and seen.facts.read_output and not seen.gaps, (seen.failure, seen.gaps)
