"""What a report says of a script that ends in an unusual way."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.jobs import Forking, diagnosed
from tests.scripts import BAD_RANGE
from trimton import pipeline
from trimton.intake import read_case, read_command
from trimton.model.case import Hints
from trimton.model.errors import CannotRun
from trimton.model.options import Options
from trimton.problems.diagnose import diagnose
from trimton.report.document import ResultDocument
from trimton.report.markdown import to_markdown
from trimton.reproduce.script import reproduce_script
from trimton.runner.job import Job
from trimton.runner.runner import Interrupted, Runner

FAULTS = Path(__file__).parents[1] / "data" / "faults"
FINE = (FAULTS / "exit_seven.py").read_text().replace("os._exit(7)\n", "")
IN_THE_COMPILER = f"""{FINE}
@triton.constexpr_function
def meanwhile():
    exec("import os, signal; {{}}")

@triton.jit
def kernel():
    meanwhile()

kernel[(1,)]()
"""


@pytest.fixture(scope="module")
def runner():
    with Forking("3.6.0", (), Options(jobs=1, budget=3600, use_gpu=False, mlir=False)) as runner:
        yield runner


@pytest.fixture
def case(tmp_path):
    def read(script, gpu="H100"):
        (tmp_path / "repro.py").write_text(script if "\n" in script else (FAULTS / script).read_text())
        return replace(read_case(tmp_path / "repro.py", Hints("3.6.0", gpu)), trusted=False, home=None)

    return read


@pytest.fixture
def minimized(runner, case, monkeypatch):
    monkeypatch.setenv("TRIMTON_RELEASES", "3.6.0")

    def run(script, bisect=False, listener=None, **hints):
        job = Job(case(script, **hints), runner, pipeline.REPORTER, listener)
        job.options = replace(runner.options, bisect=bisect)
        pipeline.run(job)
        return job.result()

    return run


@pytest.mark.parametrize(
    "script",
    [
        "host_says_pass_failed.py",
        f"{FINE}raise RuntimeError('ptxas fatal : Unresolved extern function')",
        f"{FINE}class CompilationError(Exception): pass\nraise CompilationError('at 1:2')",
        f"{FINE}class OutOfResources(Exception): pass\nraise OutOfResources('shared memory')",
    ],
)
def test_a_host_error_that_quotes_the_compiler_is_the_hosts(runner, case, script):
    document = ResultDocument.of(diagnosed(case(script), runner)[1].result())
    assert (document.failure.kind, document.failure.stage, document.owner) == ("host_error", "host", "host")


def test_an_error_that_was_caught_is_said_to_be(runner, case):
    assert "The script caught the error and went on." in diagnosed(case("caught.py"), runner)[1].result().summary
    assert "caught" not in diagnosed(case(BAD_RANGE), runner)[1].result().summary


ODD = f"{FINE}@triton.jit\ndef odd(N: tl.constexpr):\n    tl.arange(0, N)\n"
CATCHES = f"{ODD}try:\n    odd[(1,)](3)\nexcept Exception:\n    "


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (f"{CATCHES}raise SystemExit(4)", "frontend error. The script caught the error and exited with status 4."),
        (f"{CATCHES}pass\nassert not p.dim()", "frontend error. The script caught the error and later failed"),
        (f"{CATCHES}pass\n{{}}[0]", "host-side error. The run has"),
        (f"{ODD}import threading\nthreading.Timer(0.1, odd[(1,)], [3]).start()", "frontend error. The run has"),
        (f"{ODD}import atexit\natexit.register(odd[(1,)], 3)", "frontend error. The run has"),
        (f"{FINE}{{}}['NCCL_BLOCK']", "host-side error"),
        (f"{FINE}raise ValueError('Operation not permitted here')", "host-side error"),
    ],
)
def test_what_a_script_does_with_an_error_is_told_as_it_was(runner, case, script, words):
    assert words in diagnosed(case(script), runner)[1].result().summary


@pytest.mark.parametrize(
    "script",
    [
        f"{FINE}assert p.untyped_storage().device.type == 'cuda', 'elsewhere'",
        f"{FINE}import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'exit(1)'], check=True)",
        f"{ODD}import pytest\ndef test_a():\n    pytest.exit('enough')\ndef test_b():\n    odd[(1,)](3)",
    ],
)
def test_an_end_that_proves_nothing_is_neither_a_failure_nor_a_pass(minimized, script):
    result = minimized(script)
    assert (result.failure, result.finished) == (None, False) and result.summary.startswith("The run is incomplete.")


def test_an_original_that_comes_and_goes_gets_no_invented_fix(minimized, monkeypatch):
    """It passes whenever its trial's number is odd."""
    monkeypatch.setattr("trimton.bisect.targets.GENERATIONS", ("sm_80", "gfx942"))
    size = "sys.modules['trimton_probe.watch'].watch.request"
    result = minimized(f"{ODD}import sys\nr = {size}\nodd[(1,)](3 if r.capture or r.id % 2 == 0 else 4)", True)
    assert "comes and goes: it showed in 5 of 9 runs" in result.summary
    assert {cell.original for cell in result.bisection.targets} == {"same"}


def test_an_error_that_the_script_handles_does_not_hide_a_fix(runner, case):
    problem, _ = diagnosed(case(f"{CATCHES}pass\nfine[(1,)](p, 1)"), runner)
    mended = runner.run(replace(problem.original, files=case(f"{CATCHES}pass\n").files))
    assert mended.incidents and problem.classify(problem.original, mended).outcome == "passes"


@pytest.mark.parametrize("script", ["exit_seven.py", f"{FINE}raise SystemExit(7)"])
def test_an_exit_status_is_named(minimized, script):
    assert minimized(script).summary.startswith("The script exited with status 7. Until then nothing failed")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("watchdog.py", "own timer stopped it"),
        (IN_THE_COMPILER.format("signal.raise_signal(signal.SIGXCPU)"), "limit on processor time"),
        (IN_THE_COMPILER.format("signal.raise_signal(signal.SIGTERM)"), "SIGTERM"),
        (IN_THE_COMPILER.format("signal.signal(14, lambda *_: 1 / 0); signal.raise_signal(14)"), "own timer"),
        (IN_THE_COMPILER.format("raise OSError(28, os.strerror(28))"), "disk .* is full"),
    ],
)
def test_our_trouble_in_the_compiler_is_no_failure_of_it(minimized, script, words):
    with pytest.raises(CannotRun, match=words):
        minimized(script)


def test_a_failure_that_never_comes_back_is_not_reproduced(tmp_path):
    (tmp_path / "repro.py").write_text((FAULTS / "fails_once.py").read_text().replace("FOLDER", str(tmp_path)))
    case = read_case(tmp_path / "repro.py", Hints("3.6.0", "H100"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runner, "run_fresh", Forking.run_fresh)
        result = pipeline.minimize(case, Options(jobs=1, use_gpu=False, allow_write=(tmp_path,)))
    assert (result.status, result.exit_code, result.failure, result.workarounds) == ("not_reproduced", 1, None, ())
    assert result.summary.startswith("The failure did not come back.") and "first time only" in to_markdown(result)
    assert (list(result.artifacts), result.bisection.releases) == (["original.py"], ())


def test_a_failure_that_needs_our_tracing_is_not_reproduced(minimized, monkeypatch):
    monkeypatch.setattr("trimton.reduce.python.start._options", lambda *_, **__: iter(()))
    result = minimized(
        f"{FINE}import sys\nassert not sys.modules['trimton_probe.watch'].watch.request.traced\n{{}}[0]", True
    )
    assert "There it failed with a host-side error" in result.summary and len(result.other_failures) == 2
    assert (result.status, result.bisection.releases) == ("not_reproduced", ())


def test_a_launch_that_cannot_be_captured_says_why(runner, case):
    script = f"{FINE}@triton.jit\ndef odd(THING: tl.constexpr):\n    tl.arange(0, 3)\nodd[(1,)](iter(()))"
    notes = diagnosed(case(script), runner)[1].result().notes
    assert any(note.startswith("The launch could not be taken out of the script: ") for note in notes)


def test_every_target_is_named_and_one_left_untried_is_too(minimized):
    def stop_at_the_second(progress):
        if "sm_90" in progress.message:
            raise Interrupted

    whole = minimized(FINE, gpu="sm_80,sm_90")
    assert whole.finished and "compiles with Triton 3.6.0 on sm_80 and sm_90." in whole.summary
    part = minimized(FINE, gpu="sm_80,sm_90", listener=stop_at_the_second)
    assert not part.finished
    assert part.summary == (
        "The run is incomplete: its budget ran out before it had tried sm_90. "
        "Until then nothing failed with Triton 3.6.0 on sm_80."
    )


def test_a_gap_in_the_simulation_is_in_the_headline(minimized):
    known = minimized(f"{FINE}if p.item() > 0:\n    fine[(1,)](p.half())")
    assert known.finished and "The interpreter executed" in known.summary
    result = minimized(f"{FINE}if torch.ones(1 << 30, device='cuda').sum() > 0:\n    fine[(1,)](p.half())")
    assert not result.finished and result.summary.startswith("The run is incomplete. A kernel's output")


def test_a_workaround_that_the_whole_script_outlives_says_so(minimized, monkeypatch):
    monkeypatch.setattr("trimton.bisect.targets.GENERATIONS", ())
    kernel = "@triton.jit\ndef sized(BLOCK: tl.constexpr):\n    tl.static_assert(BLOCK < 64)\nsized[(1,)](64)\n"
    alone, followed = (minimized(FINE + kernel + rest, True).workarounds[0] for rest in ("", "{}[0]"))
    assert (alone.verified_on_original, followed.verified_on_original) == (True, False)
    assert "`BLOCK=32`" in alone.change and "the whole script then fails in another way" in followed.change


def test_a_change_that_never_met_the_script_is_not_said_to_fail_there(minimized, monkeypatch):
    monkeypatch.setattr("trimton.bisect.targets.GENERATIONS", ())
    kernel = "@triton.jit\ndef sized(BLOCK: tl.constexpr):\n    tl.static_assert(BLOCK < 64)\n"
    compiles = "triton.compile(triton.compiler.ASTSource(sized, {'BLOCK': 'constexpr'}, {'BLOCK': 64}))"
    assert "it was tried on that launch alone" in minimized(FINE + kernel + compiles, True).workarounds[0].change


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (IN_THE_COMPILER.format("os.path.exists('here') and signal.raise_signal(11)"), "compiler segfault"),
        (f"{FINE}raise SystemExit(7)", "exited with status 7"),
    ],
)
def test_how_a_command_ended_is_not_lost(runner, tmp_path, monkeypatch, script, words):
    monkeypatch.chdir(tmp_path)
    Path("here").touch()
    Path("train.py").write_text(script)
    job = Job(read_command([sys.executable, "train.py"], Hints("3.6.0", "H100")), runner, pipeline.REPORTER)
    pipeline.run(job)
    assert words in job.result().summary


@pytest.fixture
def suite(runner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, gpu, listener=None):
        Path(name).write_text((FAULTS / name).read_text())
        case = read_command([sys.executable, "-m", "pytest", "-p", "no:xdist"], Hints("3.6.0", gpu))
        diagnose(reproduce_script(job := Job(case, runner, pipeline.REPORTER, listener)), job)
        job.evidence.is_complete = True
        return ResultDocument.of(job.result())

    return run


def test_each_failure_of_a_suite_has_its_test_kernel_and_line(suite, monkeypatch):
    monkeypatch.setattr("trimton.reproduce.news.QUIET_SECONDS", 0)
    news = []
    found = suite("test_three_failures.py", "A10", news.append)
    origins = [found.origin, *(other.origin for other in found.other_failures)]
    assert [(each.test.partition("::")[2], each.kernel, (each.failing or each.source).line) for each in origins] == [
        ("test_fp8", "cast", 15),
        ("test_odd", "odd", 18),
        ("test_mm", "mm", 7),
    ]
    assert any(re.search(r"test_mm, \d kernels? compiled, autotuning mm, config \d of", each.message) for each in news)
    assert "3 failed" in "".join(each.output for each in news)


def test_a_test_that_cannot_import_does_not_end_its_suite(suite):
    found = suite("test_missing_import.py", "H100")
    assert (found.status, found.stats.finished) == ("needs_gpu", False)
    assert "test_missing_import.py::test_missing_dep could not run. It imports flash_attn" in found.summary
