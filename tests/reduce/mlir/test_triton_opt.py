"""No package has `triton-opt`, so a script stands in for it."""

import pytest
from click.testing import CliRunner

from trimton.cli import main

REPRODUCER = """\
// triton: 3.6.0
// target: sm_90
// failure: assertion
// stage: llir
// pass: convert-triton-gpu-to-llvm
// function: splitTile
// message: rank > 1
module {
  tt.func public @kernel() {
    tt.return
  }
}
{-# external_resources: { mlir_reproducer: { pipeline: "builtin.module(convert-triton-gpu-to-llvm)" } } #-}
"""
ASSERTING = 'echo "triton-opt: /src/lib/A.cpp:1: void {}(int): Assertion \\`rank > 1\' failed." >&2; kill -ABRT $$'
ONLY_WITH_PIPELINE = '[ "$1" = --run-reproducer ] && grep -q "module(convert-triton" "$2" || exit 0\n'


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        (ONLY_WITH_PIPELINE + ASSERTING.format("splitTile"), 1, "triton-opt: same"),
        (ONLY_WITH_PIPELINE + ASSERTING.format("elsewhere"), 125, "triton-opt: other"),
        (ONLY_WITH_PIPELINE + "kill -SEGV $$", 125, "other (compiler segfault"),
        (ONLY_WITH_PIPELINE + "echo lowered", 0, "lowered\ntriton-opt: passes"),
        (ONLY_WITH_PIPELINE + "kill -KILL $$", 125, "unavailable"),
        ("echo \"$1:1:1: error: custom op 'tt.func' is unknown\" >&2; exit 1", 125, "it cannot read the module"),
    ],
)
def test_the_tools_verdict_is_held_to_the_recorded_failure(tmp_path, script, code, words):
    (tool := tmp_path / "triton-opt").write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)
    (tmp_path / "reproducer.mlir").write_text(REPRODUCER)
    run = CliRunner().invoke(main, ["replay", str(tmp_path / "reproducer.mlir"), "--triton-opt", str(tool)])
    assert (run.exit_code, words in run.output) == (code, True), run.output
