import subprocess
import sys

import pytest

from tests.regression import samples
from trimton.model.options import Options
from trimton.regression.launch import safe_launch
from trimton.regression.unit_test import as_test
from trimton.runner.runner import Runner

pytestmark = pytest.mark.gpu


def test_written_tests_pass_on_the_card_unless_the_kernel_is_changed(tmp_path, gpu):
    with Runner(None, (), Options()) as runner:
        for name in ("DOUBLES", "GATHERS", "OVERRUNS", "UNSET_LANES"):
            launch = safe_launch(getattr(samples, name), gpu.target, [runner.release], runner)
            (tmp_path / f"test_{name}.py").write_text(as_test(launch.script, "test_it"))
    (tmp_path / "test_wrong.py").write_text((tmp_path / "test_DOUBLES.py").read_text().replace("2 * tl", "3 * tl"))
    output = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 4 passed" in output and "FAILED test_wrong.py" in output
