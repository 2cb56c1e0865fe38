"""The search and the judge, on programs that are strings of letters."""

import random
import threading
from concurrent.futures import Future
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trimton.model.failure import Failure, Kind
from trimton.model.options import Options
from trimton.model.trial import Incident, Run
from trimton.reduce.edit import Edit, Patch, splice
from trimton.reduce.judge import TrialJudge
from trimton.reduce.search import Pass, Schedule, Search

FAILURE = Failure(Kind.SEGFAULT, "ttgir", "cse", "SIGSEGV", "SIGSEGV")
ANOTHER = Failure(Kind.SEGFAULT, "ttgir", "canonicalize", "SIGSEGV", "SIGSEGV")


@dataclass(frozen=True)
class Letters:
    text: str

    @property
    def size(self):
        return (len(self.text),)

    @property
    def length(self):
        return len(self.text)

    def edited(self, edits):
        return Letters(splice(self.text, edits))


def delete_letters(program):
    return (Edit((Patch(i, i + 1, ""),), letter) for i, letter in enumerate(program.text))


class Bench:
    """Answers trials by a predicate. With `shuffled`, answers come late and out of order."""

    def __init__(self, failure_of, jobs=1, shuffled=None):
        self.options = Options(jobs=jobs)
        self.tried = []
        self._failure_of = failure_of
        self._shuffled = shuffled

    def check_time(self):
        pass

    def submit(self, text):
        self.tried.append(text)
        failure, future = self._failure_of(text), Future()
        observation = Run((Incident(failure),) if failure else ())

        def answer():
            if future.set_running_or_notify_cancel():
                future.set_result(observation)

        threading.Timer(self._shuffled.random() / 1000, answer).start() if self._shuffled else answer()
        return future

    def result(self, future):
        return future.result()

    def run_all(self, texts):
        return [self.submit(text).result() for text in texts]


def shows_failure(run):
    return run.failure == FAILURE


def reduce(text, bench, bulk=False, **judging):
    search = Search(Letters(text), TrialJudge(bench, lambda program: program.text, shows_failure, **judging))
    search.run(Schedule([], [[Pass(delete_letters, bulk=bulk)]]))
    return search.current.text


def needing(letters):
    return lambda text: FAILURE if set(letters) <= set(text) else None


def alphabet(count):
    return "".join(chr(0x4E00 + i) for i in range(count))


@settings(derandomize=True, deadline=None)
@given(st.sets(st.sampled_from(alphabet(40)), max_size=6), st.booleans())
def test_reaches_the_exact_minimum(needed, bulk):
    assert reduce(alphabet(40), Bench(needing(needed)), bulk) == "".join(sorted(needed))


def test_what_is_not_admitted_does_not_win():
    assert reduce("abcd", Bench(needing("b")), admits=lambda program: "d" in program.text) == "bd"


@pytest.mark.parametrize("bulk", [False, True])
def test_a_long_run_of_wins_costs_few_trials(bulk):
    text = alphabet(1000)
    bench = Bench(needing(text[600]))
    assert reduce(text, bench, bulk) == text[600]
    assert len(bench.tried) < 90


@pytest.mark.parametrize("seed", range(8))
def test_neither_jobs_nor_timing_changes_the_result(seed):
    def failure_of(text):  # many local minima
        return FAILURE if len(text) == 20 or (len(text) > 2 and random.Random(f"{seed}{text}").random() < 0.4) else None

    results = {reduce(alphabet(20), Bench(failure_of, jobs, random.Random(jobs))) for jobs in (1, 2, 7)}
    assert len(results) == 1
    assert len(results.pop()) < 20


def test_another_failure_is_no_win():
    bench = Bench(lambda text: FAILURE if {"b", "d"} <= set(text) else ANOTHER)
    assert reduce("abcde", bench) == "bd"


def test_an_edit_that_failed_is_tried_again_once_others_have_won():
    def failure_of(text):  # "a" can go only after "b" has
        return FAILURE if "c" in text and ("a" in text or "b" not in text) else None

    assert reduce("abc", Bench(failure_of)) == "c"


def test_a_pass_that_breaks_is_skipped_and_named():
    def broken(program):
        raise KeyError(program.text)

    search = Search(Letters("abc"), TrialJudge(Bench(needing("b")), lambda program: program.text, shows_failure))
    search.run(Schedule([], [[Pass(broken), Pass(delete_letters)]]))
    assert (search.current.text, list(search.broken_passes)) == ("b", ["broken"])


def test_no_candidate_is_tried_twice():
    bench = Bench(needing("bdf"))
    reduce("abcdefg", bench)
    assert len(bench.tried) == len(set(bench.tried))


@settings(derandomize=True, deadline=None)
@given(st.sets(st.sampled_from(alphabet(30)), max_size=3), st.sets(st.sampled_from(alphabet(30)), max_size=3))
def test_backtracks_to_keep_what_the_control_needs(failing, valid):
    result = reduce(alphabet(30), Bench(needing(failing)), is_valid=lambda program: valid <= set(program.text))
    assert result == "".join(sorted(failing | valid))


def test_a_failure_that_comes_and_goes_is_reduced_on_repeats():
    chance = random.Random(0)
    bench = Bench(lambda text: FAILURE if "m" in text and chance.random() < 0.5 else None)
    assert reduce("abcdefghijklmnopqrstuvwxyz", bench, repeats=8) == "m"


def test_a_pass_is_charged_with_its_trials_and_credited_with_its_wins():
    bench = Bench(needing("b"))
    search = Search(Letters("abcd"), TrialJudge(bench, lambda program: program.text, shows_failure))
    search.run(Schedule([], [[Pass(delete_letters)]]))
    stats = search.stats["delete_letters"]
    assert (stats.wins, stats.removed) == (len(search.history) - 1, 3)
    assert stats.trials >= len(bench.tried) > stats.wins


@pytest.mark.parametrize(("restarts_from", "result"), [(None, "bcd"), (4, "bcd"), (3, "a")])
def test_a_long_result_gets_a_second_search_in_the_other_order(restarts_from, result):
    bench = Bench(lambda text: FAILURE if "a" in text or "bcd" in text else None)
    search = Search(Letters("abcd"), TrialJudge(bench, lambda program: program.text, shows_failure))
    search.run(Schedule([], [[Pass(delete_letters)]], restarts_from=restarts_from))
    assert (search.history[0].text, search.current.text) == ("abcd", result)
