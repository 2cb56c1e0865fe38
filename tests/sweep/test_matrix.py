import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trimton.intake import read_command
from trimton.model.case import Hints
from trimton.model.targets import TARGETS
from trimton.sweep import matrix
from trimton.sweep.matrix import Release
from trimton.sweep.program import command_for, home_of


@settings(derandomize=True, max_examples=40, database=None)
@given(st.integers(1, 6), st.integers(1, 3), st.integers(1, 20))
def test_shards_hold_each_cell_once_and_are_even(gpus, releases, count):
    axes = list(TARGETS.values())[:gpus], [Release(str(each), str(each)) for each in range(releases)]
    shards = [matrix.cells_of(*axes, (number, count)) for number in range(1, count + 1)]
    assert [cell for shard in shards for cell in shard] == matrix.cells_of(*axes)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_names_that_mean_one_cell_give_one(monkeypatch):
    monkeypatch.setattr(matrix, "known_releases", lambda: ("3.5.0", "3.6.0"))
    targets = matrix.targets_named(["H100, sm_90,", "NVIDIA A10"])
    cells = matrix.cells_of(targets, matrix.releases_named(["3.6,newest"]))
    assert [(each.asked, target.name) for each, target in cells] == [("newest", "sm_90"), ("newest", "sm_86")]


@pytest.mark.parametrize(
    ("words", "table", "complaint"),
    [
        (["--gpu", "sm_80,nonsense"], "", "nonsense"),
        (["--gpu", ","], "", "is empty"),
        (["--triton", "3.6.0,three"], "", "not a Triton release"),
        (["--shard", "0/2"], "", "I from 1 to N"),
        (["--shard", "3/2"], "", "I from 1 to N"),
        (["--baseline", "none.json"], "", "Cannot read the baseline"),
        (["--junit", "pyproject.toml"], "", "would be overwritten"),
        (["--server", "http://127.0.0.1:1"], "", "Give a token"),
        ([], 'gpus = ["H100"]', "and not gpus"),
        ([], "triton = [3.6]", "in quotes"),
        ([], 'configs = "some"', '"all" or "first"'),
        ([], "gpu = [", "not valid TOML"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(project, words, table, complaint):
    (project.folder / "pyproject.toml").write_text(f"[tool.trimton]\n{table}\n")
    assert project.sweep(*words, "--", "no-such-program", TRIMTON_TOKEN=None) == 2
    assert complaint in project.stderr


def test_a_strangers_code_is_not_swept(project):
    (project.folder / "repro.txt").write_text("import triton\n")
    assert project.sweep("repro.txt") == 2
    assert "your own" in project.stderr


def test_a_path_runs_in_its_project(tmp_path, monkeypatch):
    (tests := tmp_path / "lib/tests").mkdir(parents=True)
    (tmp_path / "lib/pyproject.toml").write_text('\ufeff[tool.trimton]\r\ngpu = "A10,H100"\r\n')
    monkeypatch.chdir(tmp_path)
    home = home_of(tests, matrix.project_of(tests))
    assert home == tests.parent and matrix.read_configuration(home).gpu == ("A10,H100",)
    assert command_for(tests, home) == (sys.executable, "-m", "pytest", str(tests))
    assert command_for(home, home) == (sys.executable, "-m", "pytest")


def test_minimize_accounts_for_each_entry_of_a_list():
    found = read_command(["true"], Hints(gpu="T4,sm_80,A10,H100, 80GB,gfx942,sm_120,sm_61,nonsense")).environment
    assert len(found.targets) == 6
    assert [each.split('"')[1] for each in found.assumptions] == ["sm_61", "nonsense"]
