from tests.problems.samples import FAILED_ASSERT, IN_BACKWARD, LONG_LOOP, PASSES, TWO_FAULTS, WILD_INDEX, minimized
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.report.markdown import to_markdown
from trimton.runner import card_trials


def verdict(result):
    return result.failure.kind, result.failure.kernel, result.failure.blame


def test_a_wild_index_survives_beside_a_launch_that_passes(quickly_minimized):
    result = quickly_minimized(WILD_INDEX, gpu="sm_80", bisect=True)
    script = result.artifacts["minimized.py"]
    assert verdict(result) == ("illegal_access", "gather", "kernel")
    assert str(1 << 40) in script and "mask" not in script and "inputs.json" not in result.artifacts
    assert str(1 << 40) not in result.artifacts["passing.py"]
    assert (result.confirmed, result.simulated, result.target) == (2, False, "sm_90")
    assert any("is not the report's (sm_80)" in note for note in result.notes)
    assert [(each.name, each.nearest_passing) for each in result.bisection.parameters] == [
        ("num_stages", None),
        ("num_warps", None),
    ]
    assert (result.workarounds, result.bisection.passes, result.bisection.targets) == ((), (), ())


def test_a_crash_is_not_swapped_for_an_overrun_that_comes_first(quickly_minimized):
    result = quickly_minimized(TWO_FAULTS)
    assert (result.failure.kind, result.confirmed) == ("illegal_access", 2)
    assert str(1 << 40) in result.artifacts["minimized.py"]
    assert any("In program (1, 0, 0)" in note and "buffer of `table`" in note for note in result.notes)


def test_an_assert_keeps_the_values_that_trip_it(tmp_path):
    result = minimized(FAILED_ASSERT, tmp_path)
    assert verdict(result) == ("device_assert", "lookup", "kernel")
    assert "tl.store" not in result.artifacts["minimized.py"]
    assert "torch.full([1], 5," in result.artifacts["minimized.py"]


def test_a_fault_that_the_interpreter_lacks_is_the_compilers(quickly_minimized):
    result = quickly_minimized(PASSES.replace("2 * tl.load(table + row)", "2 * tl.abs(tl.load(table + row))"))
    assert verdict(result) == ("device_error", "gather", "compiler")
    assert "tl.abs" in result.artifacts["minimized.py"]
    assert (result.confirmed, result.size_after < 80) == (2, True)
    assert [(each.name, each.fails_on) for each in result.tests] == [("test_regression.py", "3.6.0 sm_90")]
    assert to_markdown(result).count("interpreter") == 1


def test_an_assert_in_one_of_torchs_kernels_is_a_failure_and_no_gap(quickly_minimized):
    on_the_card = "import sys\nif sys.modules['trimton_probe.watch'].watch.request.real:\n"
    result = quickly_minimized(
        f"{PASSES}{on_the_card}    raise RuntimeError('CUDA error: device-side assert triggered')"
    )
    assert (result.status, result.failure.kind, result.confirmed) == ("minimized", "device_assert", 2)


def test_a_hang_keeps_its_loop_and_passes_with_a_shorter_one(quickly_minimized):
    result = quickly_minimized(LONG_LOOP)
    assert verdict(result) == ("kernel_hang", "spin", "kernel")
    assert "2000000000" in result.artifacts["minimized.py"]
    assert "2000000000" not in result.artifacts["passing.py"]
    assert any("Launch 2 " in note for note in result.notes)


def test_a_launch_from_another_thread_is_explained(runner):
    query = {"kernel": "spread", "number": 1, "programs": [], "symptom": "crash", "also_check": None}
    trial = card_trials.executed(Trial.of_script(IN_BACKWARD, TARGETS["sm_90"]), runner.options, explain_fault=query)
    assert runner.run(trial).facts.explanation.fault.place.program == (2, 0, 0)
