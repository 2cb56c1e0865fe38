import io
from dataclasses import replace
from pathlib import Path

import pytest

from tests.report.test_markdown import FAILURE, OTHER, PASSES, RESULT, SAME, UNAVAILABLE
from trimton.intake import read_upload
from trimton.model.case import Hints
from trimton.model.failure import Blame, Failure, Kind
from trimton.model.result import Bisection, Cell, Executed, Observed, Workaround
from trimton.model.stack import Frame, Stack
from trimton.model.targets import TARGETS
from trimton.model.tests import LIT_TEST, REGRESSION_TEST, WrittenTest
from trimton.probe.launches import Origin
from trimton.report.headline import headline
from trimton.report.markdown import to_markdown
from trimton.report.stack import stack_in_brief
from trimton.report.terminal import show_result
from trimton.report.tests import what_was_run

FIX = {"last_broken": "3.6.0", "first_fixed": "3.7.0"}
SCRIPT = "import triton\n\n\n@triton.jit\ndef kernel():\n    pass\n\n\nkernel[(1,)]()\n"


def bisected(*outcomes, **boundaries):
    """Of 3.6.0 and later releases."""
    cells = (Cell(f"3.{6 + at}.0", each, original=each, observations=(at,)) for at, each in enumerate(outcomes))
    return replace(RESULT, bisection=Bisection(tuple(cells), **boundaries))


def on_screen(report):
    return report.partition("<details>")[0]


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (bisected(SAME, PASSES, PASSES, **FIX), "Fixed in 3.7.0: upgrade."),
        (bisected(SAME, SAME), "Still fails on 3.7.0, the newest release tried."),
        (
            bisected(SAME, PASSES, SAME, **FIX),
            "Fixed in 3.7.0: upgrade to that release. Fails again on 3.8.0, the newest release tried.",
        ),
        (bisected(SAME, OTHER), "Fails in another way on 3.7.0, the newest release tried."),
        (bisected(SAME, UNAVAILABLE), "The newest release, 3.7.0, could not be tried."),
        (bisected(SAME, PASSES, last_broken="3.6.0", first_fixed="3.7.0+git1a"), "Passes on the build 3.7.0+git1a."),
        (bisected(SAME), ""),
        (
            replace(bisected(SAME, PASSES, **FIX), failure=replace(FAILURE, blame=Blame.KERNEL)),
            "Fix the kernel, or the code around it.",
        ),
    ],
)
def test_the_headline_says_what_to_do(result, words):
    assert " ".join(headline(result)) == words


def seen(program, place, outcome, executed=Executed.NONE):
    return Observed(program, *place.split(), None, executed, outcome, int(outcome is SAME), 1)


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"origin": Origin("k", generated=True)}, "for this generated kernel: try a torch that comes with that Triton"),
        ({"workarounds": (Workaround("Upgrade to Triton 3.7.0; alone.", False),)}, "for the failing launch: upgrade"),
        ({"observations": (seen("recorded", "3.7.0 sm_90", SAME),)}, "fails this way: upgrading is not enough"),
        (
            {"bisection": Bisection((Cell("3.6.0", SAME), Cell("3.7.0", PASSES, original=SAME)), **FIX)},
            "Only the minimized script passes on 3.7.0: upgrading is not enough",
        ),
    ],
)
def test_an_upgrade_is_advised_as_far_as_it_was_shown(facts, words):
    assert words in headline(replace(bisected(SAME, PASSES, **FIX), **facts))[0]


def test_equal_cells_are_one_sentence():
    names = list(TARGETS)[:11]
    everywhere = replace(RESULT, bisection=Bisection(targets=tuple(Cell(name, SAME) for name in names)))
    assert "It fails this way on all 11 targets tried." in (report := to_markdown(everywhere)) and "|" not in report
    cells = tuple(Cell(name, SAME if name == names[3] else PASSES) for name in names)
    report = to_markdown(replace(RESULT, bisection=Bisection(targets=cells)))
    assert f"It fails this way on {names[3]}; passes on the other 10 targets." in on_screen(report)
    assert all(name in report for name in names)


def test_an_upgrade_is_advised_once():
    upgrade = Workaround("Upgrade to Triton 3.7.0 (compiles).", True)
    report = to_markdown(replace(bisected(SAME, PASSES, **FIX), workarounds=(upgrade,)))
    assert report.lower().count("upgrade") == 1 and "No workaround" not in report


def test_a_run_time_report_speaks_of_the_interpreter_once(monkeypatch):
    failure = Failure(Kind.ILLEGAL_ACCESS, "run", None, "illegal access", "illegal", "k", blame=Blame.COMPILER)
    script = "# Triton 3.6.0 on sm_90: illegal memory access in k\n# Every access is in bounds.\n" + SCRIPT
    summary = "It fails. The compiler is at fault: Triton's interpreter runs the same kernel correctly."
    notes = ("Every access is in bounds.",)
    result = replace(RESULT, failure=failure, summary=summary, artifacts={"minimized.py": script}, notes=notes)
    result = replace(result, simulated=False)
    monkeypatch.setattr("sys.stdout", output := io.StringIO())
    show_result(result, Path("out"))
    for report in (to_markdown(result), output.getvalue()):
        assert (report.count("interpreter"), report.count("in bounds")) == (1, 1)
    assert "# Every access is in bounds." in to_markdown(replace(result, notes=()))


def test_much_to_say_still_fits_a_screen():
    stack = Stack(tuple(Frame(f"f{at}", "lib/A.cpp", at + 1) for at in range(12)), "SIGABRT", "addr2line")
    notes = tuple(f"Note {at}." for at in range(20))
    report = to_markdown(replace(RESULT, stack=stack, notes=notes))
    assert len(on_screen(report).splitlines()) < 40
    assert "f11 at lib/A.cpp:12" in report and all(each in report for each in notes)


def test_the_terminal_prefers_tritons_own_frames():
    frames = (*(Frame(f"llvm::f{at}") for at in range(3)), Frame("emit", "lib/A.cpp"), Frame("run", "lib/B.cpp", 2))
    brief = stack_in_brief(Stack(frames, "SIGSEGV", "addr2line"), 3)
    assert brief == ["llvm::f0", "emit at lib/A.cpp", "run at lib/B.cpp:2", "and 2 more frames in report.md"]


def test_a_report_is_an_input_with_its_own_release():
    report = to_markdown(replace(RESULT, artifacts={"minimized.py": SCRIPT}))
    environment = read_upload("report.md", report.encode(), Hints()).environment
    assert (environment.triton, environment.targets[0].name) == ("3.6.0", "sm_90")


def test_without_a_symbolizer_the_report_says_so():
    report = to_markdown(replace(RESULT, stack=Stack((Frame("emit"),), "SIGABRT", None)))
    assert "```text\nemit\n```" in report and "Only functions are named" in report


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (
            WrittenTest(LIT_TEST, fails_on="3.6.0 sm_90"),
            "not seen to pass. `triton-opt` and FileCheck were not run",
        ),
        (
            WrittenTest(REGRESSION_TEST, checks_output=True, fails_on="3.6.0 sm_90", passes_on="3.7.0 sm_90"),
            "fails this way on 3.6.0, and compiles on 3.7.0. Its check of the output takes a real GPU, and was not run",
        ),
        (WrittenTest(REGRESSION_TEST, fails_on="3.6.0 sm_90", passes_on="3.6.0 sm_80"), "3.6.0 sm_80. It checks no"),
    ],
)
def test_of_a_test_only_what_was_run_is_said(test, words):
    assert words in what_was_run(test, RESULT)


@pytest.mark.parametrize(
    ("outcome", "executed", "words"),
    [
        (PASSES, Executed.GPU, "On a real GPU it fails this way on 3.6.0, and passes on 3.7.0."),
        (PASSES, Executed.NONE, "On a real GPU it fails this way on 3.6.0, and compiles on 3.7.0."),
        (OTHER, Executed.GPU, "On 3.7.0, where it should pass, it fails in another way."),
    ],
)
def test_each_run_of_a_test_is_told_as_it_went(outcome, executed, words):
    first, second = "3.6.0 sm_90", "3.7.0 sm_90"
    runs = (seen("regression_test", first, SAME, Executed.GPU), seen("regression_test", second, outcome, executed))
    test = WrittenTest(REGRESSION_TEST, True, False, first, second if outcome is PASSES else None, (0, 1))
    assert words in what_was_run(test, replace(RESULT, simulated=False, observations=runs))


def test_a_test_whose_kernel_fails_on_the_fixed_release_says_so():
    found = Bisection((Cell("3.6.0", SAME), Cell("3.7.0", OTHER, original=PASSES)), **FIX)
    words = what_was_run(WrittenTest(REGRESSION_TEST, fails_on="3.6.0 sm_90"), replace(RESULT, bisection=found))
    assert "On 3.7.0, where the original passes, its kernel fails in another way." in words
