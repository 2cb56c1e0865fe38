"""A result is never larger than its input, whatever the kind of failure."""

from dataclasses import replace

import pytest

from tests.reduce.test_driver import TEXT, Runner, Shortening
from tests.reduce.test_search import FAILURE, needing
from trimton.model.case import Case, Environment, Form
from trimton.model.observation import PASSES, SAME
from trimton.model.options import Options
from trimton.model.records import Draft
from trimton.model.trial import Run
from trimton.pipeline import REPORTER
from trimton.problems.problem import Problem
from trimton.reduce.driver import reduce
from trimton.reproduce.script import keep_original
from trimton.runner.job import Job
from trimton.runner.runner import Interrupted


class Fresh(Runner):
    seconds_left = 1

    def run_fresh(self, trials):
        return [Run()] * len(trials)


class Given(Problem):
    """Of one token."""

    def __init__(self, form=Form.SCRIPT, beside=(), verdict=SAME):
        original = replace(Shortening.original, files={"minimized.py": TEXT.encode(), **dict(beside)})
        job = Job(Case(form, "", {}, Environment()), Fresh(needing("h")), REPORTER)
        job.options, self._verdict = Options(), verdict
        keep_original(original, job)
        super().__init__(FAILURE, original, job)

    def reductions(self):
        return iter(())

    def classify(self, _trial, _run):
        return self._verdict


class Padded(Shortening):
    def __init__(self, size, fails_afresh=lambda _text: True):
        super().__init__(fails_afresh)
        self._size = size

    def draft(self, text):
        return Draft({"minimized.py": text}, self._size)


@pytest.mark.parametrize(
    ("setting", "size", "script", "note"),
    [
        ({}, 1, "h", None),
        ({}, 2, TEXT, "it would be larger (2 tokens) than the input"),
        ({"form": Form.PYTEST}, 2, "h", "no one file that fails by itself"),
        ({"beside": {"data.bin": b""}}, 2, "h", "no one file that fails by itself"),
        ({"verdict": PASSES}, 2, "h", "did not fail again"),
    ],
    ids=["as large", "larger", "tests", "several files", "an input that stays away"],
)
def test_the_input_is_the_result_where_it_is_smaller_and_can_be(setting, size, script, note):
    problem = Given(**setting)
    reduce(Padded(size), problem.job, problem)
    assert problem.confirm()
    result = problem.job.result()
    assert (result.artifacts["minimized.py"], result.confirmed) == (script, 2)
    assert result.size_after == (1 if script == TEXT else size)
    assert [note in each for each in result.notes] == [True] * bool(note)


def test_a_run_that_is_stopped_leaves_nothing_larger():
    def stop(_text):
        raise Interrupted

    problem = Given()
    with pytest.raises(Interrupted):
        reduce(Padded(2, stop), problem.job, problem)
    assert problem.job.result().artifacts["minimized.py"] == TEXT
