import pytest

from tests.reduce.mlir.test_replay import replay
from tests.regression import samples
from trimton import output_files, pipeline
from trimton.intake import read_upload
from trimton.model.case import Hints
from trimton.model.targets import TARGETS
from trimton.regression.launch import safe_launch
from trimton.runner.job import Job


def minimized(script, gpu, runner):
    pipeline.run(job := Job(read_upload("k.py", script.encode(), Hints("3.6.0", gpu)), runner, pipeline.REPORTER))
    return job.result()


@pytest.fixture(autouse=True)
def no_other_releases(monkeypatch):
    monkeypatch.setenv("TRIMTON_RELEASES", "3.6.0")


def test_an_assertion_has_its_stack_and_two_tests_that_fail(runner, tmp_path):
    result = minimized(samples.SCAN, "sm_90", runner)
    frame = next(each for each in result.stack.frames if each.function.endswith("emitFastScan"))
    assert (frame.file, frame.line) == ("lib/Conversion/TritonGPUToLLVM/ScanOpToLLVM.cpp", 523)
    assert [(each.fails_on, each.passes_on) for each in result.tests] == [("3.6.0 sm_90", None)] * 2
    files = output_files(result)
    assert "print(" in files["minimized.py"] and "print(" not in files["test_regression.py"]
    assert {"trials", "confirmation", "mlir", "tests"} <= set(result.stages) and "bisection" not in result.stages
    assert sum(result.stages.values()) == pytest.approx(result.seconds, abs=0.5)
    replayed = replay(tmp_path, files["test.mlir"])
    assert replayed.exit_code == 1 and "Triton 3.6.0 on sm_90: same" in replayed.stderr
    assert "ttg.shared" in files["test.mlir"]  # with no fix at hand, nothing shows that it can be spared

    case = read_upload("test_regression.py", files["test_regression.py"].encode(), Hints())
    under_pytest = pipeline.reproduce_script(Job(case, runner, pipeline.REPORTER))
    assert (under_pytest.trial.action, under_pytest.run.failure.signature) == ("pytest", result.failure.signature)


def test_a_caught_segfault_names_its_nested_pass_and_replays_with_one_pass(runner):
    result = minimized(samples.SPECIALIZED, "sm_120", runner)
    assert "NVWSInsertAref, a pass within tritongpu-automatic-warp-specialization" in result.summary
    assert result.failure.signature == "854208c7c5c75438"  # as before the nested pass was named
    assert result.stack.signal == "SIGSEGV"
    assert "third_party/nvidia/lib/Dialect/NVWS/Transforms/InsertAref.cpp" in result.stack.files
    assert result.artifacts["test.mlir"].partition("\n")[0] == (
        "// RUN: triton-opt %s -split-input-file --tritongpu-automatic-warp-specialization=num-stages=3 | FileCheck %s"
    )
    assert (result.tests[1].checks_output, result.tests[1].passes_on) == (True, "3.6.0 sm_80")


@pytest.mark.parametrize(
    ("script", "is_launched", "words"),
    [
        (samples.DOUBLES, True, "torch.tensor([2.0, 4.0, 6.0, 8.0])"),
        (samples.GATHERS, True, "torch.tensor([3.0])"),  # any index but 0 is out of bounds
        (samples.UNSET_LANES, True, "torch.zeros(4"),
        (samples.CONTENDED, True, "torch.zeros(1"),
        (samples.OVERRUNS, False, "kernel.warmup("),
    ],
    ids=["telling inputs", "zeros", "undefined", "contended", "out of bounds"],
)
def test_a_launch_is_made_and_checked_as_far_as_the_interpreter_can_say(runner, script, is_launched, words):
    launch = safe_launch(script, TARGETS["sm_90"], ["3.6.0"], runner)
    assert (launch.is_launched, launch.checks_output) == (is_launched, "torch.tensor" in words)
    assert words in launch.script and ("assert_close" in launch.script) == launch.checks_output
