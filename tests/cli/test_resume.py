import json

import pytest
from click.testing import CliRunner

from tests.stored import RESULT
from trimton import pipeline
from trimton.cli import main


@pytest.fixture
def minimize(tmp_path, monkeypatch):
    """The command, around an engine that notes what it was given."""

    def engine(case, options, listener, stop, earlier):
        invoke.given = case, options, earlier
        return RESULT

    def invoke(*arguments):
        return CliRunner().invoke(main, ["minimize", *arguments])

    monkeypatch.setattr(pipeline, "minimize", engine)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "repro.py").write_text("import triton\n")
    return invoke


@pytest.mark.parametrize("named", [[], ["trimton-out"]])
def test_a_folder_is_resumed_with_its_input_and_flags_but_no_rights(minimize, tmp_path, named):
    out = tmp_path / "trimton-out"
    assert (
        minimize("repro.py", "--triton=3.3.1", "--gpu=A100", "--no-bisect", "--budget=9", "--unconfined").exit_code == 0
    )
    (out / "minimized.py").write_text("edited = 1\n")
    (out / "notes.txt").write_text("mine")
    assert minimize("--resume", *named, "--budget=70").exit_code == 0
    case, options, earlier = minimize.given
    assert (case.entry, case.environment.triton, case.environment.targets[0].name) == ("repro.py", "3.3.1", "sm_80")
    assert (options.bisect, options.budget, options.unconfined) == (False, 70, False)
    assert (earlier.failure.signature, earlier.artifacts["minimized.py"]) == (RESULT.failure.signature, "edited = 1\n")
    assert [(out / name).read_text() for name in ("notes.txt", "earlier-1/minimized.py")] == ["mine", "edited = 1\n"]


def test_only_the_flag_resumes_and_an_empty_folder_starts_anew(minimize):
    assert "holds no result to resume" in minimize("repro.py", "--resume").output
    assert minimize("repro.py").exit_code == 0 and minimize.given[2] is None
    assert minimize("repro.py", "--resume").exit_code == 0 and minimize.given[2]


@pytest.mark.parametrize("record", ["", "[]", json.dumps({"path": "../repro.py", "budget": "long"})])
def test_a_folder_that_does_not_name_its_input_asks_for_the_command(minimize, tmp_path, record):
    minimize("repro.py")
    (tmp_path / "trimton-out/.trimton/arguments.json").write_text(record)
    refused = minimize("--resume")
    assert (refused.exit_code, "Repeat the command" in refused.output) == (2, True)


def test_another_out_takes_the_result_and_leaves_the_resumed_folder_alone(minimize, tmp_path):
    minimize("repro.py")
    (tmp_path / "trimton-out/minimized.py").write_text("edited = 1\n")
    assert minimize("--resume", "trimton-out", "--out=deep/next").exit_code == 0
    assert minimize.given[2].artifacts["minimized.py"] == (tmp_path / "trimton-out/minimized.py").read_text()
    assert minimize.given[2].artifacts["minimized.py"] == "edited = 1\n"
    assert minimize("--resume", "deep/next").exit_code == 0 and minimize.given[2]


def test_what_is_missing_is_named(minimize, tmp_path):
    assert "There is no trimton-out to resume" in minimize("--resume").output
    minimize("repro.py")
    (tmp_path / "repro.py").rename(tmp_path / "renamed.py")
    refused = minimize("--resume")
    assert (refused.exit_code, "made from repro.py, which is not there now" in refused.output) == (2, True)
