import json
import subprocess
import sys

import pytest

from tests.sweep.conftest import project

__all__ = ["project"]

pytestmark = pytest.mark.gpu


def test_a_sweep_reports_the_resources_that_the_card_does_and_still_simulates(gpu, project):
    script = project.folder / project.copy("sweep/hungry.py")
    on_card = json.loads(subprocess.run([sys.executable, script], capture_output=True, check=True).stdout)

    assert project.sweep(script, "--gpu", f"{gpu.target.name},gfx942", "--no-minimize") == 0

    own, amd = (
        [
            [each["shared_memory"], each["registers"], each["spills"]]
            for kernel in cell["kernels"]
            for each in kernel["variants"]
        ]
        for cell in project.document["cells"]
    )
    assert own == on_card
    assert any(spills for _, _, spills in on_card)
    assert len(amd) == len(own) and amd != own
