import re

from tests.problems.samples import ACCUMULATES, LOST_UPDATES, SLIGHTLY_OFF, WRONG_MEAN


def test_a_miscompile_checks_itself_and_is_bisected_on_the_card(quickly_minimized, monkeypatch):
    monkeypatch.setattr(
        "trimton.bisect.passes._REQUIRED", re.compile("^(?!.*(matmul|coalesce))")
    )  # each costs a second
    result = quickly_minimized(ACCUMULATES, bisect=True)
    script, found = result.artifacts["minimized.py"], result.bisection
    assert (result.failure.kind, result.failure.blame, result.confirmed) == ("wrong_result", "compiler", 2)
    assert "tl.dot" in script and "assert_close" in script and "scale" not in script
    assert [cell.value for cell in found.passes if cell.outcome != "same"] == ["tritongpu-accelerate-matmul"]
    assert {each.name: each.nearest_passing for each in found.parameters} == {"num_stages": None, "num_warps": "2"}
    assert any("seen to differ is `product = tl.dot(" in note for note in result.notes), result.notes
    module = result.artifacts["reproducer.mlir"]
    assert 'pipeline: "builtin.module(tritongpu-accelerate-matmul' in module and "loc(" not in module
    assert re.search(r"// \+.*tt\.dot", module)
    assert (result.tests[0].checks_output, result.tests[0].fails_on) == (True, "3.6.0 sm_90")
    assert [each.change for each in result.workarounds] == ["Launch `square_plus` with `num_warps=2` (runs)."]


def test_a_wrong_kernel_keeps_its_code_and_loses_its_size(quickly_minimized):
    result = quickly_minimized(WRONG_MEAN)
    assert (result.failure.kind, result.failure.blame) == ("wrong_result", "kernel")
    assert "for n in [3]:" in result.artifacts["minimized.py"]
    assert "other=0.0)) / BLOCK" in result.artifacts["minimized.py"]
    assert "The inputs were shrunk, to `for n in [3]:`." in result.notes
    assert "for n in [4]:" in result.artifacts["passing.py"]


def test_without_the_sandbox_a_wrong_kernel_keeps_its_size_too(quickly_minimized):
    result = quickly_minimized(WRONG_MEAN, unconfined=True)
    assert (result.failure.kind, result.failure.blame) == ("wrong_result", "kernel")
    assert result.artifacts["minimized.py"] == result.artifacts["original.py"]
    assert "passing.py" not in result.artifacts
    assert any(note.startswith("Host code was left as it is") for note in result.notes)


def test_a_miscompile_within_the_tolerance_is_not_blamed_on_the_kernel(quickly_minimized):
    result = quickly_minimized(SLIGHTLY_OFF, unconfined=True)
    assert (result.failure.kind, result.failure.blame) == ("wrong_result", None)
    assert any("With the interpreter's results the check passes" in note for note in result.notes)


def test_a_race_is_not_a_miscompile(quickly_minimized):
    result = quickly_minimized(LOST_UPDATES)
    assert (result.failure.essence, result.failure.blame) == ("programs race", "kernel")
    assert (result.confirmed, result.confirmation_runs) == (6, 6)
    assert "programs = 2" in result.artifacts["minimized.py"]
