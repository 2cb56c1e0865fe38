import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests import scripts
from trimton.cli import captured, conftest_file
from trimton.cli.folder import OutputFolder
from trimton.cli.minimize import minimize
from trimton.model.errors import BadInput, CannotRun
from trimton.model.failure import Failure, Kind
from trimton.model.result import Result, Status
from trimton.report.files import output_files

FAILURE = Failure(Kind.ASSERTION, "llir", None, "it broke", "it broke")
NOTHING = output_files(Result(Status.NEEDS_GPU, "It compiles.", "3.6.0", "sm_90"))
CAPTURE = "# Captured with Triton 3.6.0 on sm_90: frontend error\n"


def result(word, *more):
    names = ("original.py", "minimized.py", "launch.py", "reproducer.mlir", *more)
    artifacts = {name: f"@triton.jit  # {word} {name}\n" for name in names}
    return output_files(Result(Status.MINIMIZED, word, "3.6.0", "sm_90", True, FAILURE, (), artifacts, 9, 5))


def deliver(path, *results, **settings):
    with closing(OutputFolder(path, **settings)) as folder:
        for files in results:
            folder.write(files)
    return folder.path


def fill(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return files


def held(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_a_run_replaces_its_own_drafts_and_keeps_each_earlier_result(tmp_path, capsys):
    deliver(tmp_path, result("draft", "reproducer.ll"), result("first"))
    edit = fill(tmp_path, {"minimized.py": "edited"})
    deliver(tmp_path, NOTHING)
    deliver(tmp_path, result("third"))
    assert held(tmp_path / "earlier-1") == result("first") | edit
    assert held(tmp_path / "earlier-2") == NOTHING
    assert held(tmp_path) == result("third")
    assert f"set aside in {tmp_path}/earlier-2/" in capsys.readouterr().err


@pytest.mark.parametrize("first", [fill, deliver], ids=["without a record", "with a record"])
def test_the_users_files_stay_where_they_are(tmp_path, first):
    own = fill(tmp_path, dict.fromkeys(("reproducer.py", "inputs.json", "passing.py", "reproducer.ptx"), "mine"))
    first(tmp_path, result("first"))
    edit = fill(tmp_path, {"launch.py": result("first")["launch.py"] + "# edited"})
    deliver(tmp_path, result("second"))
    assert held(tmp_path) == result("second") | own
    assert held(tmp_path / "earlier-1") == result("first") | edit


@pytest.mark.parametrize("first", [fill, deliver], ids=["without a record", "with a record"])
@pytest.mark.parametrize("own", [{"launch.py": "mine"}, {"result.json": '{"schema": 1}'}])
def test_a_real_collision_is_refused_before_the_run(tmp_path, first, own):
    first(tmp_path, NOTHING)
    fill(tmp_path, own)
    before = sorted(tmp_path.iterdir())
    with pytest.raises(BadInput, match="would be overwritten"):
        OutputFolder(tmp_path)
    assert (sorted(tmp_path.iterdir()), held(tmp_path)) == (before, NOTHING | own)


def test_a_late_collision_moves_the_result_and_not_the_users_file(tmp_path):
    own = fill(tmp_path, {"inputs.json": "mine"})
    assert deliver(tmp_path, result("draft"), result("last", "inputs.json")) == tmp_path / "result-1"
    assert held(tmp_path) == own
    assert held(tmp_path / "result-1") == result("last", "inputs.json")


FAILING_TEST = {"test_regression.py": "def test_it():\n    assert False\n"}


def test_the_projects_own_tests_run_as_they_did(tmp_path):
    for _ in range(2):
        deliver(tmp_path / "out", result("first") | FAILING_TEST)
    own = "import conftest, launch\ndef test_own(state):\n    assert state is conftest.STATE and launch.OWN\n"
    shared = "import pytest\nSTATE = []\n@pytest.fixture\ndef state():\n    return STATE\n"
    fill(tmp_path, {"conftest.py": shared, "launch.py": "OWN = True", "test_own.py": own})
    command, env = [sys.executable, "-m", "pytest", "-q"], {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    for named, ending in (([], "1 passed"), (["out"], "1 failed")):
        done = subprocess.run([*command, *named], cwd=tmp_path, capture_output=True, text=True, env=env)
        assert done.stdout.splitlines()[-1].startswith(f"{ending} in"), done.stdout


@pytest.mark.parametrize("name", ["conftest.py", "train.py"])
def test_a_project_gets_no_conftest_but_its_earlier_results_do(tmp_path, capsys, name):
    own = fill(tmp_path, {name: "mine"})
    for _ in range(2):
        deliver(tmp_path, result("first") | FAILING_TEST)
    assert held(tmp_path) == result("first") | FAILING_TEST | own
    assert held(tmp_path / "earlier-1")["conftest.py"] == conftest_file.TEXT
    assert "pytest may collect it" in capsys.readouterr().err


def test_an_edited_conftest_is_the_users(tmp_path):
    deliver(tmp_path, result("first") | FAILING_TEST)
    own = fill(tmp_path, {"conftest.py": conftest_file.TEXT + "# a fixture"})
    deliver(tmp_path, result("second"))
    assert held(tmp_path) == result("second") | own


def test_an_edit_during_the_run_is_kept(tmp_path):
    with closing(OutputFolder(tmp_path)) as folder:
        folder.write(result("draft"))
        edit = fill(tmp_path, {"minimized.py": "edited"})
        folder.write(result("last"))
    assert (held(tmp_path), held(tmp_path / "earlier-1")) == (result("last"), edit)


def test_an_input_stays_unless_the_new_result_has_its_name(tmp_path, capsys):
    deliver(tmp_path, result("first"))
    inputs = [tmp_path / "reproducer.mlir"]
    deliver(tmp_path, NOTHING, NOTHING, inputs=inputs)
    assert held(tmp_path) == NOTHING | {"reproducer.mlir": result("first")["reproducer.mlir"]}
    assert held(tmp_path / "earlier-1") == result("first")
    deliver(tmp_path, result("third"), inputs=inputs)
    assert held(tmp_path) == result("third")
    assert f"is now {tmp_path}/earlier-2/reproducer.mlir" in capsys.readouterr().err


def test_the_command_leaves_its_input_and_frees_the_folder(tmp_path):
    deliver(tmp_path, result("first", "train.log"))
    own = fill(tmp_path, {"train.log": scripts.LOG_ONLY})
    for _ in range(2):
        run = CliRunner().invoke(minimize, [str(tmp_path / "train.log"), "--out", str(tmp_path)])
        assert (run.exit_code, "set aside" in run.stderr) == (2, True)
    assert held(tmp_path)["train.log"] == scripts.LOG_ONLY
    assert held(tmp_path / "earlier-1") == result("first") | own


@pytest.mark.parametrize("name", ["minimized.py", "report.md", ".trimton"])
def test_nothing_is_written_through_or_over_a_link(tmp_path, name):
    out = deliver(tmp_path / "out", result("first"))
    (out / name).rename(tmp_path / "elsewhere")
    (out / name).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(BadInput, match="choose another folder"):
        OutputFolder(out)
    assert (out / name).is_symlink()


@pytest.mark.parametrize("name", ["../up.py", "a/b.py", "", ".", ".trimton", "a\0b", "x" * 300])
def test_an_odd_name_changes_nothing(tmp_path, name):
    out = deliver(tmp_path / "out", result("first"))
    with pytest.raises(CannotRun, match="cannot go into"):
        deliver(out, NOTHING | {name: "odd"})
    assert (held(out), held(tmp_path)) == (result("first"), {})


def test_a_record_cannot_claim_a_file_outside(tmp_path):
    out, own = deliver(tmp_path / "out", NOTHING), fill(tmp_path, {"thesis.tex": "mine"})
    record = json.loads((out / ".trimton/written.json").read_text())
    record["trimton_wrote"]["../thesis.tex"] = []
    (out / ".trimton/written.json").write_text(json.dumps(record))
    deliver(out, NOTHING)
    assert held(tmp_path) == own


def test_a_second_run_is_refused_and_a_run_without_a_result_leaves_nothing(tmp_path):
    with closing(OutputFolder(tmp_path / "a/b")), pytest.raises(BadInput, match="Another run"):
        OutputFolder(tmp_path / "a/b")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("first", [fill, deliver], ids=["without a record", "with a record"])
@pytest.mark.parametrize("steps", range(22))
def test_a_kill_at_any_step_loses_nothing_and_blocks_no_later_run(tmp_path, monkeypatch, first, steps):
    first(tmp_path, result("first"))
    edit = fill(tmp_path, {"minimized.py": "edited"})
    left = iter(range(steps))

    def move(source, target):
        if next(left, None) is None:
            raise SystemExit
        shutil.move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", move)
        patch.setattr(Path, "replace", move)
        with pytest.raises(SystemExit):
            deliver(tmp_path, result("draft"), result("second"))
    deliver(tmp_path, result("third"))
    assert held(tmp_path) == result("third")
    aside = {pair for folder in tmp_path.glob("earlier-*") for pair in held(folder).items()}
    assert aside >= (result("first") | edit).items()


def test_an_earlier_capture_is_set_aside(tmp_path):
    out, edited = tmp_path / "captured.py", f"# my note\n{CAPTURE}first"
    out.write_text(edited)
    for word in ("second", "third"):
        captured.check_destination(out)
        said = captured.save(CAPTURE + word, out)
    assert held(tmp_path) == {
        "captured-earlier-1.py": edited,
        "captured-earlier-2.py": f"{CAPTURE}second",
        "captured.py": f"{CAPTURE}third",
    }
    assert "captured-earlier-2.py" in said[0]


def test_capture_replaces_neither_a_link_nor_a_file_that_came_late(tmp_path):
    (tmp_path / "link.py").symlink_to(tmp_path / "captured.py")
    with pytest.raises(BadInput, match="would be overwritten"):
        captured.check_destination(tmp_path / "link.py")
    fill(tmp_path, {"captured.py": "mine"})
    captured.save(CAPTURE, tmp_path / "captured.py")
    assert held(tmp_path) == {"captured.py": "mine", "link.py": "mine", "captured-result-1.py": CAPTURE}
