"""What a result says of its own size, cost and checks."""

import itertools

from trimton.diagnosis.names import describe, headline
from trimton.model.failure import RUN_STAGE, Kind
from trimton.model.result import Outcome, Result


def main_file(result: Result) -> str:
    return "minimized.py" if "minimized.py" in result.artifacts else "reproducer.mlir"


def without_header(script: str, result: Result) -> str:
    """The comment that opens a script is for when it travels alone. It goes if the report says all of it anyway."""
    if not (failure := result.failure):
        return script
    lines = script.splitlines(keepends=True)
    header = list(itertools.takewhile(lambda line: line.startswith("# "), lines))
    title = f"Triton {result.triton} on {result.target}: {describe(failure)}"
    said = " ".join(" ".join([title, headline(failure), failure.message, *result.notes]).split())
    is_said = all(" ".join(line[2:].split()).removesuffix(" [...]") in said for line in header)
    return "".join(lines[len(header) :]) if is_said and script.startswith(f"# Triton {result.triton} on ") else script


def effort(result: Result) -> str:
    size = f"{result.size_before} → {result.size_after} tokens in " if result.size_after else ""
    return f"{size}{result.trials} trials and {result.seconds:.0f} s{'' if result.finished else ', cut short'}."


def checks(result: Result) -> str:
    """How far the minimized script has been checked."""
    if not result.confirmation_runs:
        return "Not confirmed in a fresh process."
    hardware = "on a simulated GPU" if result.simulated else "on a real GPU"
    if result.simulated and result.failure and result.failure.stage == RUN_STAGE:
        hardware = "in the interpreter"
    verb = "passes" if result.failure and result.failure.kind is Kind.HOST_ERROR else "compiles"
    control = f"; it {verb} on {result.control}" if result.control else ""
    there = (each for each in result.observations if f"{each.triton} {each.target}" == result.control)
    if {each.outcome for each in there if each.program == "original" and not each.change} == {Outcome.PASSES}:
        control += ", as the original does"
    return f"Confirmed in {result.confirmed} of {result.confirmation_runs} fresh processes {hardware}{control}."
