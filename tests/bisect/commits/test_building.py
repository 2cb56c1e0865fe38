import shutil
import signal

import pytest

from tests.repositories import Repository
from trimton.bisect.commits import building
from trimton.bisect.commits.journal import open_journal
from trimton.bisect.commits.proof import worktree
from trimton.cli.signals import stop_on_signal
from trimton.model.errors import CannotRun


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path / "triton")
    made.commit("First", ["file"])
    made.save()
    return made


def test_what_this_build_made_is_tested_and_not_what_an_earlier_one_left(repository, tmp_path, monkeypatch):
    (installed := tmp_path / "site/triton").mkdir(parents=True)
    (installed / "__init__.py").touch()
    monkeypatch.setattr(building, "installed_package", lambda: installed)
    with worktree(repository.folder, tmp_path / "tree", "main") as tree:
        made = {
            'touch "$TRIMTON_BUILD_DIR/a.whl"': tmp_path / "output",
            "mkdir dist && touch dist/b.whl": tree / "dist/b.whl",
            "touch dist/c.whl && echo edited > file": tree / "dist/c.whl",
            f"sleep 0.02 && touch {installed}/__init__.py": installed,
            "grep -q 1 file": tree,
            "exit 1": None,
            "exit 139": None,  # what it built has crashed
        }
        assert {command: building.build(tree, "main", command, tmp_path / "output") for command in made} == made
        with pytest.raises(CannotRun, match="killed"):
            building.build(tree, "main", "kill -KILL $$", tmp_path / "output")


@pytest.mark.parametrize("is_deleted", [False, True])
def test_the_worktree_of_a_killed_run_is_replaced(repository, tmp_path, is_deleted):
    repository.git("worktree", "add", "--detach", tmp_path / "tree")
    if is_deleted:  # with the cache
        shutil.rmtree(tmp_path / "tree")
    with worktree(repository.folder, tmp_path / "tree", "main") as tree:
        assert (tree / "file").exists()
    assert len(repository.git("worktree", "list").splitlines()) == 1


def test_two_runs_never_share_a_worktree(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIMTON_CACHE", str(tmp_path))
    with open_journal("one"), open_journal("another"), pytest.raises(CannotRun, match="Another"), open_journal("one"):
        pass


@pytest.mark.parametrize("is_nohup", [False, True])
def test_a_closed_terminal_stops_a_run_unless_it_is_under_nohup(is_nohup):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN if is_nohup else signal.SIG_DFL)
    with stop_on_signal() as stop:
        signal.raise_signal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, before)
    assert stop.is_set() != is_nohup
