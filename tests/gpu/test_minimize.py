import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.problems.samples import IN_BACKWARD, LONG_LOOP, LOST_UPDATES, PASSES, WILD_INDEX, WRONG_MEAN, minimized
from tests.scripts import ASSERTS_IN_A_PASS
from trimton.model.result import Status
from trimton.report.markdown import to_markdown

pytestmark = pytest.mark.gpu
CASES = Path(__file__).parents[2] / "benchmarks" / "cases"


def run_plainly(result, name, folder):
    (folder / name).write_text(result.artifacts[name])
    return subprocess.run([sys.executable, name], cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("trusted", [True, False], ids=["own", "a stranger's"])
def test_an_illegal_access_is_reduced_beside_a_launch_that_passes(tmp_path, trusted):
    result = minimized(WILD_INDEX, tmp_path, trusted=trusted)
    failure = result.failure
    assert (failure.kind, failure.kernel, failure.blame, result.simulated) == (
        "illegal_access",
        "gather",
        "kernel",
        False,
    )
    assert result.size_after < 130, result.notes
    assert "tt.load" in result.artifacts["reproducer.mlir"]
    assert "illegal memory access" in run_plainly(result, "minimized.py", tmp_path).stderr
    assert run_plainly(result, "passing.py", tmp_path).returncode == 0


def test_a_script_that_passes_is_not_reproduced_and_another_architecture_is_named(tmp_path, gpu):
    other = "sm_86" if gpu.target.name == "sm_80" else "sm_80"
    result = minimized(PASSES, tmp_path, gpu=other)
    assert (result.status, result.target, result.simulated) == (Status.NOT_REPRODUCED, gpu.target.name, False)
    assert any(f"is not the report's ({other})" in note for note in result.notes)


def test_a_wrong_kernel_keeps_its_code_and_loses_its_size(tmp_path):
    result = minimized(WRONG_MEAN, tmp_path, trusted=False)
    assert (result.failure.kind, result.failure.blame) == ("wrong_result", "kernel")
    assert "for n in [3]:" in result.artifacts["minimized.py"]


def test_a_race_is_not_a_miscompile(tmp_path):
    result = minimized(LOST_UPDATES, tmp_path)
    assert (result.failure.essence, result.failure.blame) == ("programs race", "kernel")
    assert result.confirmed > 0


def test_a_compiler_failure_under_torch_compile_is_reduced_on_the_simulated_gpu(tmp_path):
    kernel = ASSERTS_IN_A_PASS.rstrip().rpartition("\n")[0]
    step = "def step(x):\n    y = x.sin()\n    squared_sums[(1,)](y, 2)\n    return y * 2\n"
    result = minimized(f"{kernel}\n{step}\ntorch.compile(step)(torch.ones(16, device='cuda'))\n", tmp_path)
    assert (result.failure.pass_name, result.confirmed) == ("tritongpu-optimize-thread-locality", 2), result.notes
    assert "torch.compile" not in result.artifacts["minimized.py"]
    assert "_inductor" not in result.artifacts["minimized.py"]


def test_the_watchdog_ends_a_hang_and_leaves_the_card_usable(tmp_path):
    result = minimized(LONG_LOOP, tmp_path, hang_seconds=2)
    assert (result.failure.kind, result.failure.kernel) == ("kernel_hang", "spin")
    assert any("Launch 2 " in note for note in result.notes)
    assert (
        subprocess.run([sys.executable, "-c", "import torch; torch.ones(1).cuda().item()"], check=False).returncode == 0
    )


def test_an_index_past_a_compiled_table_is_the_cards_assert_and_names_the_models_line(tmp_path):
    script = CASES / "compiled-position-table" / "repro.py"
    result = minimized(script.read_text(), tmp_path)
    assert (result.failure.kind, result.simulated) == ("device_assert", False)
    assert "self.places(places)" in to_markdown(result) and "`128 < 128`" in to_markdown(result)
    assert "torch.compile" not in result.artifacts["minimized.py"], result.notes
    assert "index out of bounds" in run_plainly(result, "minimized.py", tmp_path).stderr


def test_a_crash_in_a_backward_kernel_is_reduced(tmp_path):
    result = minimized(IN_BACKWARD, tmp_path)
    assert (result.failure.kind, result.failure.kernel, result.confirmed) == ("illegal_access", "spread", 2)
    assert "backward" not in result.artifacts["minimized.py"], result.notes


def test_a_pytest_command_and_the_check_of_its_result_use_the_card(tmp_path):
    kernels, _, host = (CASES / "routed-scatter" / "repro.py").read_text().partition("torch.manual_seed(0)")
    (tmp_path / "test_routing.py").write_text(f"{kernels}def test_routing():{textwrap.indent(host, '    ')}")

    def trimton(*arguments):
        command = [sys.executable, "-m", "trimton", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    run = trimton("minimize", "--no-bisect", "--out", "out", "--", sys.executable, "-m", "pytest", "test_routing.py")
    assert run.returncode == 0, run.stdout + run.stderr
    result = json.loads((tmp_path / "out" / "result.json").read_text())
    assert (result["failure"]["kernel"], result["environment"]["executed"]) == ("scatter", "gpu")
    assert result["size"]["after"] < 130 and any("the kernel `route`" in note for note in result["notes"])
    assert any(note.startswith("In two_launches.py, `route` writes") for note in result["notes"]), result["notes"]
    assert trimton("check", "out").returncode == 1
    (tmp_path / "out" / "passing.py").replace(tmp_path / "out" / "minimized.py")
    assert trimton("check", "out").returncode == 0
