"""Tests as Trimton wrote them on the simulated GPU, run by plain pytest."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

WRITTEN = Path(__file__).parents[1] / "data" / "regression"


def run_pytest(source, folder):
    (folder / "test_regression.py").write_text(source)
    return subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["segfault_in_3_1", "segfault_in_3_0", "failure_on_amd"])
def test_it_passes_where_the_bug_is_not(name, tmp_path):
    assert "1 passed" in run_pytest((WRITTEN / f"test_{name}.py").read_text(), tmp_path).stdout


def test_it_fails_where_the_bug_is(tmp_path):
    done = run_pytest((WRITTEN / "test_assertion_in_3_6.py").read_text(), tmp_path)
    assert ("PassManager::run failed" in done.stdout) == version("triton").startswith(("3.3", "3.4", "3.5", "3.6"))


def test_its_check_notices_a_wrong_result(tmp_path):
    source = (WRITTEN / "test_segfault_in_3_1.py").read_text().replace("acc += 1", "acc += 2")
    assert "are not close" in run_pytest(source, tmp_path).stdout
