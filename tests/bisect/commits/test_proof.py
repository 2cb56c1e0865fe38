import random

import pytest

from tests.repositories import Repository
from trimton.bisect.commits.proof import Proof, Side, WrongEnd, prove, worktree
from trimton.model.errors import CannotRun


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A line of 40 commits, then a branch that is merged."""
    repository = Repository(tmp_path_factory.mktemp("proof") / "triton")
    marks = [repository.commit(f"Number {number}", ["file"]) for number in range(40)]
    marks += [repository.commit("Aside", ["aside"], "aside", marks[30]), repository.commit("More", ["aside"], "aside")]
    marks += [repository.commit("Merge", merged=marks[-1]), repository.commit("Last", ["file"])]
    return repository, list(map(repository.save().get, marks))


@pytest.fixture
def search(made, tmp_path):
    repository, commits = made

    def run(culprit, suspects=(), unbuildable=()):
        having = {commits[culprit], *repository.git("rev-list", "--ancestry-path", f"{commits[culprit]}..main").split()}
        run.tested = []

        def test(commit):
            run.tested.append(number := commits.index(commit))
            return Side.SKIP if number in unbuildable else Side.NEW if commit in having else Side.OLD

        with worktree(repository.folder, tmp_path / "tree", commits[-1]) as tree:
            return prove(tree, commits[0], commits[-1], [commits[each] for each in suspects], test)

    run.commits = commits
    return run


@pytest.mark.parametrize("seed", range(8))
def test_the_culprit_is_found_whatever_is_suspected_or_does_not_build(search, seed):
    pick, numbers = random.Random(seed), range(1, len(search.commits))
    culprit = (1, 40, 42, 43)[seed] if seed < 4 else pick.choice(numbers)
    unbuildable = pick.sample(numbers, 4 * (seed % 2))
    proof = search(culprit, pick.sample(numbers, seed % 6), unbuildable)
    assert search.commits[culprit] in proof.commits
    assert len(search.tested) == len(set(search.tested))
    assert all(search.commits.index(each) in unbuildable for each in proof.commits[1:])


def test_a_suspect_that_is_ruled_out_is_not_built(search):
    assert search(20, suspects=[10, 5, 20, 30]) == Proof((search.commits[20],), ())
    assert search.tested == [10, 20, 19]


def test_commits_that_do_not_build_are_all_named(search):
    assert search(20, unbuildable=[19, 20]).commits == tuple(search.commits[21:18:-1])
    assert search(1, unbuildable=[0]) == Proof((search.commits[1],), (search.commits[0],))


def test_an_end_is_not_believed(search):
    with pytest.raises(WrongEnd):
        search(0)


def test_a_command_that_builds_nothing_ends_it_early(search):
    with pytest.raises(CannotRun, match="Check the build command"):
        search(20, unbuildable=range(99))
    assert len(search.tested) == 5
