"""The status, and the sentences that open a report."""

from collections.abc import Iterator

from trimton.diagnosis.names import brief, describe, headline
from trimton.model.answers import rarest
from trimton.model.case import Form
from trimton.model.evidence import Evidence
from trimton.model.failure import RUN_STAGE, Blame, Failure
from trimton.model.observation import Code, Purpose
from trimton.model.records import CleanRun, Diagnosis, FirstRun, InterpretedRun, Vanished
from trimton.model.result import Result, Status
from trimton.model.trial import INTERPRET
from trimton.report.bisection import listed
from trimton.report.claims.coverage import ruled_out
from trimton.report.claims.environment import triton_that_ran
from trimton.report.claims.loose_ends import loose_end

EXIT_CHARACTERS = 200


def status_of(evidence: Evidence) -> Status:
    first = evidence.last(FirstRun)
    if evidence.failure:
        return Status.MINIMIZED if Code.MINIMIZED in evidence.drafts else Status.NEEDS_SCRIPT
    if evidence.case.form is Form.TRACEBACK or (first and first.run.trouble):
        return Status.NEEDS_SCRIPT
    if evidence.last(Vanished):
        return Status.NOT_REPRODUCED
    return Status.NEEDS_GPU if first and first.needs_card else Status.NOT_REPRODUCED


def summary_of(evidence: Evidence, result: Result) -> str:
    first, triton = evidence.last(FirstRun), triton_that_ran(evidence, result.triton)
    if result.failure and result.status is Status.NEEDS_SCRIPT:
        return _needs_script(result.failure, first, result.target)
    if result.failure:
        remarks = (*_circumstances(result.failure, evidence), loose_end(evidence))
        return " ".join(filter(None, [_failed(result.failure, result, triton), *remarks]))
    if vanished := evidence.last(Vanished):
        return (
            f"The failure did not come back. {triton} on {result.target} showed {_named(vanished.failure)} "
            f"under Trimton's watch, and in none of {vanished.confirmation.runs} fresh processes without it."
            + (f" There it failed with {_named(vanished.instead)}: run Trimton again." if vanished.instead else "")
        )
    return _nothing_failed(first, evidence, triton, result.target) if first else ""


def _failed(failure: Failure, result: Result, triton: str) -> str:
    setting = f"{triton} on {result.target}"
    if not failure.of_any_kernel:
        return f"{setting} fails with {_named(failure)}."
    if release := result.bisection.first_fixed:
        return f"{triton} cannot compile even a trivial kernel for {result.target}, and {release} can."
    return (
        f"Even a trivial kernel fails for {setting}, with {_named(failure)}. "
        "The installation is broken, or does not know this GPU."
    )


def _circumstances(failure: Failure, evidence: Evidence) -> Iterator[str]:
    if (diagnosis := evidence.last(Diagnosis)) and diagnosis.was_caught:
        yield f"The script caught the error and {_ending(evidence.last(FirstRun))}."
    if seen := rarest(evidence):
        yield f"The failure comes and goes: it showed in {seen.same} of {seen.runs} runs."
    if diagnosis and diagnosis.is_interpreted and failure.stage == RUN_STAGE:
        yield "This was seen in Trimton's interpreter, and not on a card."
    elif failure.blame is Blame.COMPILER:
        yield "The compiler is at fault: Triton's interpreter runs the same kernel correctly."
    elif failure.blame is Blame.KERNEL:
        yield "It goes wrong in Triton's interpreter too, without the compiler."


def _ending(first: FirstRun | None) -> str:
    if first and (words := first.run.facts.exit_message):
        return f"exited with {words[:EXIT_CHARACTERS].rstrip('.')}"
    return (
        "later failed in its own code"
        if first and not all(each.was_caught for each in first.run.incidents)
        else "went on"
    )


def _nothing_failed(first: FirstRun, evidence: Evidence, triton: str, target: str | None) -> str:
    facts = first.run.facts
    clean, unfinished = evidence.all(CleanRun), loose_end(evidence)
    setting = f"{triton} on {listed([each.target for each in clean]) if clean and not first.card else target}"
    if unfinished:
        return f"{unfinished} Until then nothing failed with {setting}."
    if first.card:
        runs = max((each.runs for each in evidence.observed(Purpose.SAMPLE, Code.ORIGINAL)), default=1)
        return (
            f"The script ran {f'{runs} times' if runs > 1 else 'once'} with {setting}, on a real GPU, without failing."
        )
    if evidence.case.form is Form.MLIR:
        way = "its pipeline" if first.trial.details["passes"] else "the rest of the compiler"
        return f"The module gets through {way} with {setting}. If it failed with another release, name that one."
    if first.needs_card:
        finding = "Every kernel that the script launched compiles"
        if not all(launch.compiled for each in clean for launch in each.run.facts.launches):
            finding = "Apart from errors that it expects and configs that an autotuner ruled out, the script compiles"
        if words := next((each.run.facts.exit_message for each in clean if each.run.facts.exit_message), None):
            finding = f"The script exited with {words[:EXIT_CHARACTERS].rstrip('.')}. Until then nothing failed"
        if executed := ruled_out(evidence.last(InterpretedRun)):
            return f"{finding} with {setting}. {executed} Any other failure at run time needs a real GPU."
        return (
            f"{finding} with {setting}. A simulated GPU executes nothing, "
            "so a crash or a wrong result at run time needs a real one."
        )
    if facts.exit_message:
        return (
            f"The script exited with {facts.exit_message[:EXIT_CHARACTERS]} before it launched a kernel, "
            f"with {setting}. It is run with no arguments and no input."
        )
    return (
        f"The script ran with {setting} without failing, and compiled no kernel. "
        "Check that it calls the code that fails."
    )


def _needs_script(failure: Failure, first: FirstRun | None, target: str | None) -> str:
    if not first:
        return (
            f"The report shows {_named(failure)}{f' on {target}' if target else ''} ({headline(failure)}), but has no "
            "code to run. Send the Python script or test that printed this, with the local modules that it imports, "
            "the output of `pip freeze`, and the GPU's name."
        )
    if refusal := first.run.trouble:
        return (
            f"The report shows {_named(failure)} ({brief(failure)}), and holds an MLIR reproducer that could not be "
            f"replayed: {str(refusal).rstrip('.')}. Name the Triton release that printed it, or send the script."
        )
    where = ", run in Trimton's interpreter and not on a card," if first.trial.action == INTERPRET else ""
    return (
        f"The command{where} fails with {_named(failure)} ({headline(failure)}), "
        "which no launch shows by itself. "
        "To have its Python reduced, give the script or the file of tests as PATH."
    )


def _named(failure: Failure) -> str:
    noun = describe(failure)
    return f"{'an' if noun.startswith(('o', 'i', 'LLVM')) else 'a'} {noun}"
