"""The driver and the claims on what it records, with programs that are strings of letters."""

import contextlib

import pytest

from tests.reduce.test_search import FAILURE, Bench, Letters, delete_letters, needing, shows_failure
from trimton.model.case import Case, Environment, Form
from trimton.model.observation import Code
from trimton.model.records import Diagnosis, Draft
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.pipeline import REPORTER
from trimton.reduce.driver import reduce
from trimton.reduce.reduction import Reduction
from trimton.reduce.search import Pass, Schedule
from trimton.runner.job import Job
from trimton.runner.runner import Interrupted

TEXT = "abcdefgh"


class Runner(Bench):
    release, trials, start_up_seconds = "3.6.0", 0, 0

    def budget_moved_by(self, _seconds):
        return contextlib.nullcontext()


class Shortening(Reduction):
    original = Trial.of_script(TEXT, TARGETS["sm_90"])

    def __init__(self, fails_afresh):
        self._fails_afresh = fails_afresh
        self.tried = []

    def start(self):
        return Letters(TEXT)

    def schedules(self, _current):
        yield Schedule([], [[Pass(delete_letters)]])

    def trial(self, program):
        return program.text

    def matches(self, run):
        return shows_failure(run)

    def finalist(self, program):
        return program.text

    def draft(self, text):
        return Draft({"minimized.py": text}, len(text))

    def confirm(self, text):
        self.tried.append(text)
        return 2 * self._fails_afresh(text), 2

    def conclude(self, _text, draft):
        return draft


@pytest.fixture
def job():
    job = Job(Case(Form.SCRIPT, "", {}, Environment()), Runner(needing("h")), REPORTER)
    job.evidence.add(Diagnosis(FAILURE))
    job.evidence.drafts[Code.MINIMIZED] = Draft({"minimized.py": "as given"}, 99)
    return job


def delivered(job):
    result = job.result()
    return result.artifacts["minimized.py"], result.size_after, result.confirmed, result.confirmation_runs


def test_the_smallest_that_fails_afresh_is_delivered(job):
    reduce(Shortening(lambda _text: True), job)
    assert delivered(job) == ("h", 1, 2, 2)


def test_it_steps_back_from_what_fails_only_in_a_fork(job):
    reduce(reduction := Shortening(lambda text: len(text) > 1), job)
    assert reduction.tried[0] == "h"
    assert delivered(job) == (reduction.tried[1], len(reduction.tried[1]), 2, 2)


def test_what_is_never_confirmed_is_taken_back(job):
    reduce(reduction := Shortening(lambda _text: False), job)
    assert (reduction.tried[-1], reduction.is_delivered) == (TEXT, False)
    assert delivered(job) == ("as given", 99, 0, 0)
    assert job.result().notes == ("No reduced script failed in a fresh process, so the script is as it was given.",)


def test_a_stop_does_not_bring_back_what_was_not_confirmed(job):
    def stops_at_the_second(text):
        if text != "h":
            raise Interrupted
        return False

    with pytest.raises(Interrupted):
        reduce(reduction := Shortening(stops_at_the_second), job)
    assert delivered(job) == (reduction.tried[1], len(reduction.tried[1]), 0, 0)
    assert not job.result().finished


def test_a_costly_test_takes_the_search_back_and_then_holds_it(job):
    class Guarded(Shortening):
        needed = ""

        def is_valid(self, program):
            return set(self.needed) <= set(program.text)

        def tighten(self, program):
            lost = [letter for letter in "cf" if letter not in program.text]
            self.needed += "".join(lost[:1])
            return bool(lost)

    reduce(Guarded(lambda _text: True), job)
    assert delivered(job) == ("cfh", 3, 2, 2)


def test_a_failure_with_nothing_to_deliver_is_never_minimized(job):
    job.evidence.drafts.clear()
    assert job.result().status == "needs_script"
