import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

# With one job no trial is run ahead, whose cores the other tests need.
QUICK = ("--no-bisect", "--no-mlir", "--jobs", "1")


class Command:
    """Runs `trimton minimize` as a user would, and checks that it leaves nothing behind."""

    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"
        self._temporary = folder / "tmp"
        self._temporary.mkdir()

    def start(self, script, *flags, triton="3.6.0", gpu="sm_90"):
        if not isinstance(script, Path):
            (self.folder / "repro.py").write_bytes(script if isinstance(script, bytes) else script.encode())
            script = self.folder / "repro.py"
        arguments = ["--triton", triton, "--gpu", gpu, "--out", self.out, *QUICK, *flags]
        return subprocess.Popen(
            [sys.executable, "-m", "trimton", "minimize", script, *arguments],
            env={**os.environ, "TMPDIR": str(self._temporary)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process):
        self.stdout, self.stderr = process.communicate(timeout=900)
        assert "Traceback" not in self.stderr
        assert list(self._temporary.iterdir()) == []
        assert self._leftover_processes() == []
        return process.returncode

    def run(self, script, *flags, **environment):
        return self.finish(self.start(script, *flags, **environment))

    @property
    def result(self):
        return json.loads((self.out / "result.json").read_text())

    @property
    def minimized(self):
        return (self.out / "minimized.py").read_text()

    def _leftover_processes(self):
        found = subprocess.run(["grep", "-ls", self._temporary, *Path("/proc").glob("*/environ")], capture_output=True)
        return found.stdout.split()


@pytest.fixture
def trimton(tmp_path):
    return Command(tmp_path)
