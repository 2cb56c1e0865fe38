"""What was run of the tests that a result holds."""

from trimton.model.result import Result
from trimton.model.tests import LIT_TEST, WrittenTest


def what_was_run(test: WrittenTest, result: Result) -> str:
    if not test.fails_on:
        return "It was not seen to fail."
    fails = f"fails this way on {_place(test.fails_on, result)}"
    if test.name == LIT_TEST:
        passes = f"gets through on {_place(test.passes_on, result)}" if test.passes_on else "was not seen to pass"
        return f"In `trimton replay` it {fails}, and {passes}. `triton-opt` and FileCheck were not run."
    verb, hardware = ("compiles", "simulated") if result.simulated else ("passes", "real")
    passes = f"{verb} on {_place(test.passes_on, result)}" if test.passes_on else "was not seen to pass"
    if test.only_compiles:
        check = " It launches nothing, because the kernel's accesses could not be shown to be in bounds."
    elif not test.checks_output:
        check = " It checks no output."
    else:
        check = " Its check of the output takes a real GPU, and was not run." if result.simulated else ""
    return f"On a {hardware} GPU it {fails}, and {passes}.{check}"


def _place(place: str, result: Result) -> str:
    return place.removesuffix(f" {result.target}")
