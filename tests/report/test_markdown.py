import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from trimton.model.failure import Blame, Failure, Kind
from trimton.model.result import Bisection, Cell, Outcome, Parameter, Result, Status, Workaround
from trimton.report.document import ResultDocument
from trimton.report.files import output_files
from trimton.report.markdown import to_markdown
from trimton.report.markup import Prose, markdown
from trimton.report.owner import likely_owner
from trimton.report.terminal import show_result

SAME, PASSES, OTHER, UNAVAILABLE = Outcome
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FAILURE = Failure(Kind.ASSERTION, "ttgir", "tritongpu-pipeline", "Assertion `ok' failed.", "ok", "pipeline")
BISECTION = Bisection(
    releases=(
        Cell("2.3.1", UNAVAILABLE, "no wheel"),
        Cell("3.2.0", PASSES, original=PASSES),
        Cell("3.3.0", SAME, "older words", SAME),
        Cell("3.6.0", SAME, "own words", SAME),
        Cell("3.7.0", PASSES, original=SAME),
    ),
    targets=(Cell("sm_80", PASSES), Cell("sm_90", SAME, "own words", SAME)),
    first_broken="3.3.0",
    first_fixed="3.7.0",
    passes=(Cell("cse", SAME), Cell("tritongpu-pipeline", PASSES)),
    parameters=(Parameter("num_stages", "3", "1"), Parameter("BLOCK", "64", None)),
    last_passing="3.2.0",
    last_broken="3.6.0",
)
RESULT = Result(
    Status.MINIMIZED,
    "Triton 3.6.0 on sm_90 fails with a compiler assertion in tritongpu-pipeline.",
    "3.6.0",
    "sm_90",
    failure=FAILURE,
    artifacts={"minimized.py": "kernel[1,]()\n", "reproducer.mlir": "module {}\n"},
    size_before=400,
    size_after=40,
    trials=90,
    seconds=12,
    confirmed=2,
    confirmation_runs=2,
    bisection=BISECTION,
    workarounds=(Workaround("Launch `k` with `num_stages=1` instead of 3 (compiles).", True),),
    assumptions=("No GPU was named.",),
)


def test_the_report_of_a_minimized_case():
    assert to_markdown(RESULT) == (Path(__file__).parent / "minimized.md").read_text()


def test_result_json_keeps_its_form_and_reads_back():
    text = output_files(RESULT)["result.json"]
    assert text == (Path(__file__).parent / "minimized.json").read_text()
    assert ResultDocument.read(json.loads(text)).to_result(RESULT.artifacts) == RESULT


def test_a_later_releases_fields_are_ignored():
    data = json.loads(output_files(RESULT)["result.json"])
    for part in (data, data["failure"], data["environment"], data["bisection"], data["bisection"]["releases"][0]):
        part["later"] = [1]
    assert ResultDocument.read(data) == ResultDocument.of(RESULT)


def test_the_command_starts_without_pydantic():
    program = "import sys, trimton.cli; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("status", [Status.NOT_REPRODUCED, Status.NEEDS_GPU, Status.NEEDS_SCRIPT])
def test_without_a_result_there_is_the_verdict_and_what_was_assumed(status):
    result = Result(status, "Send `pip freeze`.", None, None, notes=("It exited.",), assumptions=("No GPU was named.",))
    assert to_markdown(result) == "Send `pip freeze`.\n\n**Notes**\n\n- It exited.\n- No GPU was named.\n"


def test_a_case_that_is_only_mlir_shows_it_once_and_open():
    report = to_markdown(replace(RESULT, artifacts={"reproducer.mlir": "module {}\n"}))
    assert report.count("module {}") == 1
    assert report.index("module {}") < report.index("<details>")


def test_a_long_script_is_collapsed():
    report = to_markdown(replace(RESULT, artifacts={"minimized.py": "x = 1\n" * 200}))
    assert "<details><summary>minimized.py, 200 lines</summary>\n\n```python\n" in report


def test_real_hardware_is_not_said_to_only_compile():
    report = to_markdown(replace(RESULT, simulated=False))
    assert "on a real GPU" in report
    assert "Nothing was executed" not in report


def test_a_source_build_has_no_tag_to_link_to():
    report = to_markdown(replace(RESULT, bisection=replace(BISECTION, last_broken="3.6.0+git1a2b")))
    assert report.count("/compare/") == 1


hostile = st.lists(
    st.sampled_from(
        [*"`*_~[]()<>!#|\\&-+.:$ \n\r\t1a", "@user", "#12", "```", "<img>", "www.a.b", "http://a.b", "&lt;"]
    ),
    min_size=1,
    max_size=12,
).map("".join)


@settings(derandomize=True, deadline=None, max_examples=250)
@given(hostile)
def test_prose_keeps_every_character_and_activates_none(text):
    tokens = PARSER.parse(markdown(Prose(text)))
    assert [token.type for token in tokens] in ([], ["paragraph_open", "inline", "paragraph_close"])
    parts = tokens[1].children if tokens else []
    assert {part.type for part in parts} <= {"text", "code_inline"}
    assert not any(mark in part.content for part in parts if part.type == "text" for mark in ("@", "#", "www.", "://"))
    assert "".join("".join(part.content for part in parts).replace("`", "").split()) == "".join(
        text.replace("`", "").split()
    )


@settings(derandomize=True, deadline=None, max_examples=50)
@given(hostile)
def test_no_text_of_a_user_changes_the_shape_of_the_report(text):
    def shape(words):
        failure = replace(FAILURE, message=words, function=words, pass_name=words)
        bisection = replace(BISECTION, parameters=(Parameter(words, words, words),))
        bisection = replace(bisection, targets=(Cell("sm_80", OTHER, words), Cell("sm_90", SAME)))
        result = replace(RESULT, summary=words, failure=failure, other_failures=(failure,), bisection=bisection)
        result = replace(result, notes=(words,), artifacts=dict.fromkeys(RESULT.artifacts, words))
        tokens = PARSER.parse(to_markdown(replace(result, workarounds=(Workaround(words, True),))))
        inline = [child.type for token in tokens for child in token.children or ()]
        return [token.type for token in tokens], [kind for kind in inline if kind not in ("text", "code_inline")]

    assert shape(f"a{text} a") == shape("a")


@pytest.mark.parametrize(
    ("kind", "stage", "message", "owner"),
    [
        (Kind.SEGFAULT, "llir", "SIGSEGV", "compiler"),
        (Kind.FRONTEND_ERROR, "frontend", "arange's range must be a power of 2", "kernel"),
        (Kind.OUT_OF_RESOURCES, "load", "out of resource: shared memory", "kernel"),
        (Kind.PTXAS_ERROR, "cubin", "ptxas error: Arguments mismatch for instruction 'st'", "compiler"),
        (Kind.PTXAS_ERROR, "cubin", "ptxas error: (C7907) Internal compiler error.", "ptxas"),
        (Kind.COMPILE_HANG, "cubin", "cubin did not finish in 30 s", "ptxas"),
        (Kind.PTXAS_ERROR, "cubin", "Value 'sm_121a' is not defined for option 'gpu-name'", "installation"),
        (Kind.HOST_ERROR, "host", "ModuleNotFoundError: No module named 'triton.ops'", "installation"),
        (Kind.HOST_ERROR, "host", "TypeError: unsupported operand", "host"),
    ],
)
def test_the_likely_owner(kind, stage, message, owner):
    assert likely_owner(Failure(kind, stage, None, message, message))[0] == owner


def test_at_run_time_there_is_an_owner_only_where_the_interpreter_could_tell():
    failure = Failure(Kind.WRONG_RESULT, "run", None, "not close", "differs")
    assert likely_owner(failure) is None
    assert likely_owner(replace(failure, blame=Blame.COMPILER))[0] == "compiler"


def test_the_terminal_shows_the_headline_and_the_workarounds(monkeypatch):
    monkeypatch.setattr("sys.stdout", output := io.StringIO())
    show_result(replace(RESULT, notes=("\x1b[2J[red]x",)), Path("out"))
    lines = {" ".join(line.split()) for line in output.getvalue().splitlines()}
    assert lines >= {
        "Only the minimized script passes on 3.7.0: upgrading is not enough. A regression in 3.3.0.",
        "Commits from 3.6.0 to 3.7.0: https://github.com/triton-lang/triton/compare/v3.6.0...v3.7.0",
        "It fails this way on sm_90; passes on sm_80.",
        "The original and the minimized script differ: the original fails this way on 3.7.0.",
        "Launch `k` with `num_stages=1` instead of 3 (compiles).",
        "\ufffd[2J[red]x",
    }


@pytest.mark.parametrize(
    ("traceback", "reason"),
    [
        ('  File "/site/triton/runtime/jit.py", line 3, in run', "Triton's runtime"),
        ('  File "repro.py", line 3, in main', "the Python code around it"),
        ("", "on the host"),
    ],
)
def test_a_host_error_is_placed_only_by_its_traceback(traceback, reason):
    failure = Failure(Kind.HOST_ERROR, "host", None, "TypeError: bad", "TypeError: bad", output=traceback)
    assert reason in likely_owner(failure)[1]
