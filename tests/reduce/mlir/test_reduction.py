import threading
from dataclasses import replace
from itertools import islice

import pytest

from tests import scripts
from tests.jobs import problem_in
from tests.reduce.mlir import samples
from trimton.intake import read_upload
from trimton.model.case import Hints
from trimton.model.errors import BadInput
from trimton.model.failure import Kind
from trimton.model.options import Options
from trimton.model.result import Status
from trimton.model.targets import TARGETS
from trimton.pipeline import minimize
from trimton.problems.compiler.module import ModuleReduction
from trimton.problems.compiler.replayer import Replayer
from trimton.reduce.driver import reduce
from trimton.reduce.mlir.program import Program
from trimton.reduce.mlir.reproducer import Reproducer

LOWER_TO_LLVM = "convert-triton-gpu-to-llvm{compute-capability=90 ptx-version=87}"
PRINTED_BY_TRITON = samples.with_pipeline(samples.BAD_SCAN, samples.LOWERING)


def run_stage(runner, script, target="sm_90"):
    """With the script as it is."""
    problem = problem_in(script, target, runner)
    for reduction in islice(problem.reductions(), 1, None):
        reduce(reduction, problem.job)
    assert problem.minimized is problem.original
    return Replayer(problem.finding, runner), problem.job.result()


def minimize_text(name, text, listener=None, stop=None, **options):
    case = read_upload(name, text.encode(), Hints(triton="3.6.0"))
    return minimize(case, Options(bisect=False, **options), listener, stop)


def test_a_script_gives_a_small_module_that_fails_in_one_pass(runner):
    replayer, result = run_stage(runner, scripts.ASSERTS_IN_A_PASS)
    reproducer = Reproducer.read(result.artifacts["reproducer.mlir"])
    assert reproducer.passes == ("tritongpu-optimize-thread-locality",)
    assert replayer.incident(reproducer)
    assert Program.of(replayer.printed(reproducer, "generic"), ()).length <= 13
    assert "loc(" not in reproducer.module
    assert result.notes == ()


def test_a_ptxas_error_gets_the_last_module_the_ptx_and_the_command(runner):
    _, result = run_stage(runner, samples.BAD_ASSEMBLY)
    module, ptx = result.artifacts["reproducer.mlir"], result.artifacts["reproducer.ptx"]
    command = "ptxas -lineinfo -v --gpu-name=sm_90a reproducer.ptx -o reproducer.cubin"
    assert "llvm.inline_asm" in module and "fmul" not in module and '"builtin.module()"' in module
    assert ptx.startswith(f"// {command}\n") and "bogus.b16" in ptx and ".file" not in ptx
    assert result.notes == (f"The failing command is `{command}`.",)


def test_an_llvm_error_gets_the_llvm_ir(runner):
    _, result = run_stage(runner, samples.BAD_CONSTRAINT)
    assert result.artifacts["reproducer.ll"].startswith("; llc -O3 -mtriple=nvptx64-nvidia-cuda -mcpu=sm_90 ")
    assert '"=h,q"' in result.artifacts["reproducer.ll"]


def test_out_of_resources_gets_the_ttgir_unreduced(runner):
    _, result = run_stage(runner, samples.TOO_MUCH_SHARED_MEMORY, "sm_86")
    reproducer = Reproducer.read(result.artifacts["reproducer.mlir"])
    assert reproducer.record.failure.kind is Kind.OUT_OF_RESOURCES
    assert "tt.dot" in reproducer.module and "ttg.num-warps" in reproducer.module
    assert result.notes == ()


@pytest.mark.parametrize(
    ("script", "reason"), [(scripts.BAD_RANGE, "frontend"), ("import triton\ntriton.cdiv(None, 2)", "outside")]
)
def test_a_failure_before_mlir_has_no_module(runner, script, reason):
    _, result = run_stage(runner, script)
    assert set(result.artifacts) == {"original.py", "minimized.py"}
    assert reason in result.notes[0]


def test_a_reduced_module_that_is_not_confirmed_gives_way_to_the_unreduced(monkeypatch):
    monkeypatch.setattr(Replayer, "confirmations", lambda _self, reproducer: 2 * ("tt.splat" in reproducer.module))
    result = minimize_text("scan.mlir", PRINTED_BY_TRITON)
    assert "tt.load" in result.artifacts["reproducer.mlir"]
    assert any("the reduced module did not fail again" in note for note in result.notes)


def test_the_reproducers_of_a_log_become_one():
    assertion = "python: a.cpp:1: void f(): Assertion `false' failed.\n"
    second = PRINTED_BY_TRITON.replace("@kernel", "@another")
    result = minimize_text("ci.log", f"{assertion}{PRINTED_BY_TRITON}{second}{scripts.LOG_ONLY}")
    reproducer = Reproducer.read(result.artifacts["reproducer.mlir"])
    assert (result.status, result.finished, result.confirmed) == (Status.MINIMIZED, True, 2)
    assert list(result.artifacts) == ["reproducer.mlir", "test.mlir"]
    assert reproducer.passes == (LOWER_TO_LLVM,)
    assert [word for word in ("cf.br", "tt.load", "#row", "divisibility") if word in reproducer.module] == []
    assert result.size_after < result.size_before
    tally, no_control = result.notes
    assert tally == "2 of the 2 reproducers that were replayed fail in this same way."
    assert not result.control and no_control.endswith("not shown to be a valid program.")
    assert result.other_failures


def test_a_bare_module_goes_through_the_compiler_and_can_be_kept_unreduced():
    result = minimize_text("scan.ttgir", samples.BAD_SCAN, mlir=False)
    text = result.artifacts["reproducer.mlir"]
    assert Reproducer.read(text).passes == (LOWER_TO_LLVM,)
    assert "tt.load" in text and "notes.txt" in text and "someone" not in text
    assert result.confirmed == 2


def test_a_run_that_is_stopped_delivers_the_best_so_far(runner):
    stop = threading.Event()
    result = minimize_text(
        "scan.mlir", PRINTED_BY_TRITON, lambda progress: "operations" in progress.message and stop.set(), stop
    )
    reproducer = Reproducer.read(result.artifacts["reproducer.mlir"])
    assert not result.finished
    assert '"tt.scan"' in reproducer.module and result.size_after <= result.size_before
    assert runner.run(reproducer.trial(TARGETS["sm_90"], {})).failure.signature == result.failure.signature


def test_a_result_that_fails_on_the_control_is_taken_back(monkeypatch):
    monkeypatch.setattr(ModuleReduction, "is_valid", lambda _self, program: "tt.load" in program.text)
    result = minimize_text("scan.mlir", PRINTED_BY_TRITON)
    assert "tt.load" in result.artifacts["reproducer.mlir"]
    assert "tt.store" not in result.artifacts["reproducer.mlir"]


def test_a_module_that_compiles_is_not_reproduced():
    assert minimize_text("store.ttir", samples.STORE).status is Status.NOT_REPRODUCED


def test_a_module_that_does_not_parse_is_bad_input():
    with pytest.raises(BadInput, match=r"cannot read the module.*tt\.stroe"):
        minimize_text("store.ttir", samples.STORE.replace("store", "stroe"))


def test_a_log_whose_reproducer_this_release_cannot_read_still_lists_its_failures():
    log = f"{scripts.LOG_ONLY}{PRINTED_BY_TRITON.replace('tt.scan', 'tt.old_scan')}"
    log += 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\nKeyError: 3\n' * 2
    result = minimize_text("ci.log", log)
    assert (result.status, result.triton) == (Status.NEEDS_SCRIPT, None)
    assert "cannot read the module" in result.summary and "Name the Triton release" in result.summary
    assert [failure.function for failure in result.other_failures][-1] == "f"
    assert any(note.endswith("2 of host-side error in f.") for note in result.notes)


def test_the_whole_stage_can_be_kept_for_a_pass_that_does_not_fail_alone(runner):
    trial = Reproducer.read(PRINTED_BY_TRITON).trial(TARGETS["sm_90"], {}, keep_whole_stage=True)
    module = runner.run(replace(trial, keep_module=True)).incidents[0].module
    assert "scf.for" in module.text
    assert (len(module.passes), module.passes[-1]) == (4, LOWER_TO_LLVM)
