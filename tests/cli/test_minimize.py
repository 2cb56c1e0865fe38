import ast
import json
import re
import signal
import time
from pathlib import Path

import pytest

from tests import scripts
from trimton.reduce.python.size import count_tokens

CASES = Path(__file__).parents[2] / "benchmarks" / "cases"

SMALLEST = """\
# Triton 3.6.0 on sm_90: frontend error
# CompilationError: arange's range must be a power of 2
import triton
import triton.language as tl


@triton.jit
def kernel():
    tl.arange(0, 3)


kernel[(1,)]()
"""


@pytest.mark.parametrize("name", ["streaming-conv-decode", "expert-combine-package"])  # `make bench` has them all
def test_reduces_a_real_failure_to_about_its_reference(trimton, name):
    case = json.loads((CASES / name / "case.json").read_text())
    assert trimton.run(CASES / name / "repro.py", "--stats", triton=case["triton"], gpu=case["target"]) == 0
    result = trimton.result
    rows = [list(map(int, row)) for row in re.findall(r"(?m)^ \w+ +(\d+) +(\d+) +(-?\d+) +[\d.]+ *$", trimton.stdout)]
    assert all(trials >= wins for trials, wins, _ in rows) and sum(removed for _, _, removed in rows) > 100
    assert result["status"] == "minimized"
    assert (
        result["environment"].items() >= {"triton": case["triton"], "target": case["target"], "simulated": True}.items()
    )
    assert result["failure"]["kind"] == case["kind"]
    assert re.search(case["match"], result["failure"]["message"])
    assert result["size"]["after"] == count_tokens(trimton.minimized)
    assert result["size"]["after"] <= 1.5 * count_tokens((CASES / name / "reference.py").read_text())
    assert result["confirmation"]["same"] == result["confirmation"]["runs"] == 2
    assert result["stats"]["finished"]
    assert not [note for note in result["notes"] if "own pass" in note]
    assert trimton.minimized.splitlines()[-1] in trimton.stdout
    assert (trimton.out / "reproducer.mlir").exists() == (case["kind"] != "host_error")


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_gives_the_exact_minimum_whatever_the_jobs(trimton, jobs):
    assert trimton.run(scripts.BAD_RANGE, "--jobs", jobs) == 0
    assert trimton.minimized == SMALLEST


def test_a_spent_budget_still_gives_a_confirmed_script(trimton):
    assert trimton.run("print(1)\n" * 20 + scripts.BAD_RANGE, "--budget", "0.1") == 0
    result = trimton.result
    assert not result["stats"]["finished"]
    assert result["confirmation"]["same"] == 2
    assert result["size"]["after"] < result["size"]["before"]


def test_ctrl_c_writes_the_best_so_far(trimton):
    process = trimton.start(CASES / "gated-linear-attention" / "repro.py")
    while process.poll() is None and not (trimton.out / "result.json").exists():
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert trimton.finish(process) == 0
    assert not trimton.result["stats"]["finished"]
    assert trimton.result["size"]["after"] < trimton.result["size"]["before"]
    assert "tl.cumsum" in ast.unparse(ast.parse(trimton.minimized))


def test_a_missing_device_fixture_is_the_gpu(trimton):
    kernel = scripts.BAD_RANGE.rstrip().rpartition("\n")[0]
    assert trimton.run(f"{kernel}\ndef test_it(device):\n    fill[(1,)](torch.empty(1, device=device), 1.5)\n") == 0
    assert trimton.result["failure"]["kind"] == "frontend_error"
    assert any("`device`" in note for note in trimton.result["notes"])


def test_a_failure_that_needs_pytest_keeps_the_line_that_runs_it(trimton):
    assert trimton.run("def test_it(request):\n    request.node.nothing\n") == 0
    assert "raise SystemExit(pytest.main([__file__]))" in trimton.minimized
