import subprocess

import pytest

from trimton.options import Options
from trimton.oracle import bubblewrap
from trimton.oracle.machine import local_gpus
from trimton.oracle.probe import PROBE_MAIN
from trimton.oracle.provision import provide
from trimton.oracle.sandbox import Sandbox, minimal_environment

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not local_gpus(), reason="no GPU")]

LAUNCH = """
import torch, triton, triton.language as tl

@triton.jit
def double(p):
    i = tl.arange(0, 16)
    tl.store(p + i, tl.load(p + i) * 2)

x = torch.ones(16).pin_memory().cuda()
double[(1,)](x)
print((x[None] @ x[:, None]).item(), flush=True)
"""

# As the fork server does it: torch is imported inside the outer layer, and CUDA starts inside the inner one.
SERVER = """
import os, pathlib, runpy, sys, types
sys.modules["probe"] = types.ModuleType("probe")
sys.modules["probe"].__path__ = [sys.argv[1]]
from probe.sandbox import layers
policy = layers.confine_server_if_asked()
sys.path[:0] = sys.argv[3:]
import torch
if os.fork():
    os._exit(bool(os.wait()[1]))
folder = pathlib.Path("trial").absolute()
folder.mkdir()
layers.confine_trial(policy, folder)
os.environ["TMPDIR"] = str(folder)
sys.modules["tempfile"].tempdir = None
(folder / "launch.py").write_text(sys.argv[2])
runpy.run_path(str(folder / "launch.py"))
"""


@pytest.mark.parametrize("wrapped", [True, False], ids=["as offered", "no bubblewrap"])
def test_a_kernel_runs_confined(tmp_path, monkeypatch, wrapped):
    if not wrapped:
        monkeypatch.setattr(bubblewrap, "working_bubblewrap", lambda: None)
    sandbox = Sandbox(Options(jobs=1, confined=True))
    with provide(None) as toolchain:
        path = filter(None, (toolchain.triton, *toolchain.packages))
        command = [toolchain.python, "-c", SERVER, PROBE_MAIN.parent, LAUNCH, *path]
        server = sandbox.start(command, tmp_path, minimal_environment(toolchain.python), stdout=subprocess.PIPE)
        try:
            assert server.communicate(timeout=120)[0] == b"64.0\n"
        finally:
            sandbox.end()
