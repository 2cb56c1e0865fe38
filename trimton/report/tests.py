"""What was run of the tests that a result holds."""

from collections.abc import Iterator

from trimton.model.result import Executed, Outcome, Result
from trimton.model.tests import LIT_TEST, WrittenTest

_SETBACKS = {Outcome.SAME: "fails this way too", Outcome.OTHER: "fails in another way"}


def what_was_run(test: WrittenTest, result: Result) -> str:
    if not test.fails_on:
        return "It was not seen to fail."
    return " ".join([*_runs(test, test.fails_on, result), *_setbacks(test, result)])


def _runs(test: WrittenTest, fails_on: str, result: Result) -> Iterator[str]:
    fails = f"fails this way on {_place(fails_on, result)}"
    if test.name == LIT_TEST:
        passes = f"gets through on {_place(test.passes_on, result)}" if test.passes_on else "was not seen to pass"
        yield f"In `trimton replay` it {fails}, and {passes}. `triton-opt` and FileCheck were not run."
        return
    cited = [result.observations[at] for at in test.observations if at < len(result.observations)]
    on_card = {each.outcome for each in cited if each.executed is Executed.GPU}
    verb = "passes" if Outcome.PASSES in on_card else "compiles"
    passes = f"{verb} on {_place(test.passes_on, result)}" if test.passes_on else "was not seen to pass"
    yield f"On a {'real' if Outcome.SAME in on_card else 'simulated'} GPU it {fails}, and {passes}."
    if test.only_compiles:
        yield "It launches nothing, because the kernel's accesses could not be shown to be in bounds."
    elif not test.checks_output:
        yield "It checks no output."
    elif not on_card:
        yield "Its check of the output takes a real GPU, and was not run."


def _setbacks(test: WrittenTest, result: Result) -> Iterator[str]:
    """Where the original works and the test does not, so that a fix may not make it pass."""
    program = "lit_test" if test.name == LIT_TEST else "regression_test"
    runs = {f"{each.triton} {each.target}": each.outcome for each in result.observations if each.program == program}
    for place, outcome in runs.items():
        if place != test.fails_on and outcome in _SETBACKS:
            yield f"On {_place(place, result)}, where it should pass, it {_SETBACKS[outcome]}."
    for cell in result.bisection.releases if test.name != LIT_TEST else ():
        if cell.value == result.bisection.first_fixed and cell.outcome in _SETBACKS:
            yield f"On {cell.value}, where the original passes, its kernel {_SETBACKS[cell.outcome]}."


def _place(place: str, result: Result) -> str:
    return place.removesuffix(f" {result.target}")
