"""Names what the checking interpreter found, with the signature that a card would give it."""

from trimton.diagnosis.essence import MAX_CHARACTERS
from trimton.model.failure import RUN_STAGE, Blame, Failure, Kind
from trimton.model.trial import Run
from trimton.probe.detections import WrongValues
from trimton.probe.reports import BadOperation

_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}
_ACCESSES = {"load": "read", "store": "write", "atomic": "atomic"}


def detected_failure(run: Run) -> Failure | None:
    if detected := run.facts.detected:
        found, (kind, essence) = detected.fault, _named(detected.fault)
        message = (
            f"Assertion `{essence}` failed" if kind is Kind.DEVICE_ASSERT else f"`{found.place.line}` {deed(found)}"
        )
        return Failure(kind, RUN_STAGE, None, message, essence, detected.origin.kernel, blame=Blame.KERNEL)
    if wrong := failed_check(run):
        message = run.incidents[-1].failure.message if wrong.is_raised else f"SystemExit: {run.facts.exit_message}"
        essence = "programs race" if wrong.clue and wrong.clue.race else "differs from the reference"
        return Failure(Kind.WRONG_RESULT, RUN_STAGE, None, message, essence, wrong.origin.kernel, blame=Blame.KERNEL)
    return None


def failed_check(run: Run) -> WrongValues | None:
    """Only one that ends the script, or a test."""
    if not (wrong := run.facts.wrong_values):
        return None
    has_ended = run.incidents if wrong.is_raised else wrong.is_exited and run.facts.exit_message and not run.incidents
    return wrong if has_ended else None


def _named(found: BadOperation) -> tuple[Kind, str]:
    if found.operation == "assert":
        return Kind.DEVICE_ASSERT, found.subject[:MAX_CHARACTERS]
    if found.is_wild:
        return Kind.ILLEGAL_ACCESS, "an illegal memory access was encountered"
    if found.overrun:
        return Kind.SANITIZER, f"Invalid __global__ {_ACCESSES.get(found.operation)}"
    return Kind.MISALIGNED, "misaligned address"


def deed(found: BadOperation) -> str:
    """What its line does."""
    operation, subject, offsets = found.operation, found.subject, found.offsets
    if operation == "assert":
        return "fails"
    if operation == "loop":
        return f"is still being repeated after {found.steps:,} steps of the interpreter"
    if operation == "multiple_of":
        if not subject:
            return f"promises a multiple of {found.width}, but the value is {offsets[0]}"
        place = f"{offsets[0]:,} bytes into the buffer of `{subject}`"
        return f"lets the compiler take an address for a multiple of {found.width} bytes, but it points {place}"
    span = f"bytes {offsets[0]:,} to {offsets[-1] + found.width - 1:,}"
    return f"{_VERBS[operation]} {span} of the buffer of `{subject}`, which has {found.buffer_bytes:,}"
