"""Release 0.1.0's result folders, and the Python example in its docs."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.filled import RELEASE, lost_from
from tests.stored import RESULT
from trimton import output_files
from trimton.cli import main
from trimton.cli.folder import OutputFolder
from trimton.report.document import ResultDocument
from trimton.report.markdown import report_blocks
from trimton.report.markup import element, markdown

FOLDERS = RELEASE / "folders"


def held(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("name", ["assertion", "range", "compiles", "crash"])
def test_a_folder_is_read_whole(name):
    files = held(FOLDERS / name)
    document = ResultDocument.read(recorded := json.loads(files["result.json"]))
    assert json.loads(json.dumps(document.to_json())) == recorded
    report = markdown(element("div", *report_blocks(document.to_result(files), None)))
    assert lost_from(files["report.md"], report) == []


@pytest.mark.parametrize("name", ["assertion", "range", "compiles", "crash"])
def test_a_new_run_sets_a_folder_aside_whole(name, tmp_path):
    shutil.copytree(FOLDERS / name, out := tmp_path / "out")
    with closing(OutputFolder(out)) as folder:
        folder.write(output_files(RESULT))
    assert held(out / "earlier-1") == held(FOLDERS / name)


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [("assertion", 1, "sm_90: same"), ("compiles", 125, "its status is needs_gpu")],
)
def test_check_runs_a_folder(name, code, words):
    run = CliRunner().invoke(main, ["check", str(FOLDERS / name), "--triton", "3.6.0"])
    assert (run.exit_code, words in run.output) == (code, True), run.output


def test_the_python_example_prints_a_smaller_script():
    root = Path(__file__).parents[2]
    run = subprocess.run([sys.executable, RELEASE / "example.py"], cwd=root, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    compile(run.stdout, "minimized.py", "exec")
    assert "tl.cumsum" in run.stdout and len(run.stdout) < len((root / "examples/scan.py").read_text()) / 2
