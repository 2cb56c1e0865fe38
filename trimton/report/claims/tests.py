"""The tests that were written, each with where it was seen to fail and to pass."""

from collections.abc import Iterator
from dataclasses import replace

from trimton.model.answers import answers
from trimton.model.evidence import Evidence
from trimton.model.observation import Code
from trimton.model.result import Outcome
from trimton.model.tests import LIT_TEST, REGRESSION_TEST, WrittenTest

_CODES = {LIT_TEST: Code.LIT_TEST, REGRESSION_TEST: Code.REGRESSION_TEST}


def written_tests(evidence: Evidence) -> Iterator[WrittenTest]:
    """Of the places where one passes, the last is given: it was chosen knowing most."""
    for test in evidence.all(WrittenTest):
        runs = [(at, answer) for at, answer in answers(evidence).items() if at.code is _CODES[test.name]]
        fails = [run for run in runs if run[1].outcome is Outcome.SAME][:1]
        passes = [run for run in runs if run[1].outcome is Outcome.PASSES][-1:]
        fails_on, passes_on = (next((f"{at.release} {at.target}" for at, _ in each), None) for each in (fails, passes))
        cited = tuple(number for _, answer in (*fails, *passes) for number in answer.observations)
        yield replace(test, fails_on=fails_on, passes_on=passes_on, observations=cited)
