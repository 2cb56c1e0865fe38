import json
import os
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from trimton.cli import main
from trimton.toolchains.provision import provide

FLOAT_DOT = """\
import torch
import triton
import triton.language as tl


@triton.jit
def square(p):
    x = tl.zeros((16, 16), tl.float32)
    tl.store(p, tl.sum(tl.dot(x, x)))


square[(1,)](torch.empty(1, device="cuda"))
"""


def trimton(*arguments, cwd=None, **environment):
    command = [sys.executable, "-m", "trimton", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=900)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dot")
    (folder / "repro.py").write_text(FLOAT_DOT)
    flags = ("--triton", "2.2.0", "--gpu", "sm_75", "--no-mlir", "--out", folder / "out")
    run = trimton("minimize", folder / "repro.py", *flags, TRIMTON_RELEASES="3.1.0,3.3.1")
    assert run.returncode == 0, run.stderr
    return folder / "out"


def test_minimize_finds_the_fix_the_targets_and_the_workaround(out):
    result = json.loads((out / "result.json").read_text())
    found = result["bisection"]
    outcomes = {cell["value"]: cell["outcome"] for cell in (*found["releases"], *found["targets"])}
    expected = {"2.2.0": "same", "3.1.0": "same", "3.3.1": "passes", "sm_80": "passes", "gfx942": "unavailable"}
    assert outcomes.items() >= expected.items()
    assert found["first_fixed"] == "3.3.1"
    assert [(each["change"], each["verified_on_original"]) for each in result["workarounds"]] == [
        ("Turn TF32 off: pass `allow_tf32=False` to `tl.dot` (compiles).", True),
        ("Upgrade to Triton 3.3.1 (compiles).", True),
    ]
    headline = (out / "report.md").read_text().partition("\n")[0]
    assert headline.startswith("**Fixed by 3.3.1: upgrade.**") and "Of 3.2.0 and 3.3.0 nothing is known." in headline
    assert "(https://github.com/triton-lang/triton/compare/v3.1.0...v3.3.1)" in (out / "report.md").read_text()


def test_check_exits_1_on_the_same_failure_in_another_release(out):
    run = trimton("check", out, "--triton", "3.1.0")
    assert (run.returncode, run.stdout) == (1, "Triton 3.1.0 on sm_75: same (IndexError: map::at)\n")


def test_check_uses_a_source_build_as_it_is_installed(out, tmp_path):
    with provide("3.3.1") as toolchain:
        (tmp_path / "triton").symlink_to(toolchain.triton / "triton")
        (record := tmp_path / "triton-3.3.1+git1a2b.dist-info").mkdir()
        (record / "METADATA").write_text("Name: triton\nVersion: 3.3.1+git1a2b\n")
        run = trimton("check", out, PYTHONPATH=str(tmp_path))
    assert (run.returncode, run.stdout) == (0, "Triton 3.3.1+git1a2b on sm_75: passes (nothing was executed)\n")


def test_check_exits_125_on_another_failure(out, tmp_path):
    shutil.copy(out / "result.json", tmp_path)
    (tmp_path / "minimized.py").write_text(FLOAT_DOT.replace("tl.dot", "tl.no_such_function"))
    run = trimton("check", tmp_path, "--triton", "2.2.0")
    assert (run.returncode, run.stdout.partition(" (")[0]) == (125, "Triton 2.2.0 on sm_75: other")


@pytest.mark.parametrize(
    ("result", "flags", "words"),
    [
        (None, (), "Cannot read"),
        ("[1]", (), "is not a result"),
        ({"status": "needs_gpu"}, (), "no reproduced failure"),
        ({}, ("--gpu", "abacus"), "abacus"),
        ({}, ("--no-such-flag",), "No such option"),
        ({}, (), "This is a Triton checkout"),
    ],
)
def test_no_mistake_marks_a_commit_bad(out, tmp_path, monkeypatch, result, flags, words):
    shutil.copy(out / "minimized.py", tmp_path)
    if isinstance(result, dict):
        result = json.dumps(json.loads((out / "result.json").read_text()) | result)
    if result:
        (tmp_path / "result.json").write_text(result)
    (tmp_path / "python/triton").mkdir(parents=True)
    (tmp_path / "python/triton/__init__.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.modules["trimton.cli.check"], "installed_release", lambda: None)
    run = CliRunner().invoke(main, ["check", ".", *flags])
    assert run.exit_code == 125
    assert words in run.output
