"""Names what went wrong in a run on the GPU."""

import re
from dataclasses import dataclass

from trimton.diagnosis.essence import MAX_CHARACTERS, essence_of
from trimton.model.failure import RUN_STAGE, Failure, Kind
from trimton.model.trial import Run
from trimton.probe.launches import Origin

MOST_HINTS = 4
_KINDS = {
    Kind.ILLEGAL_ACCESS: re.compile(r"an illegal memory access was encountered|Memory access fault"),
    Kind.MISALIGNED: re.compile(r"misaligned address"),
    Kind.DEVICE_ASSERT: re.compile(r"device-side assert triggered"),
}
_UNSPECIFIED = "unspecified launch failure"
_ASSERTION = re.compile(r"block: \[(\d+),(\d+),(\d+)\], thread: \[[\d,]+\] Assertion `(.*)` failed")
_SANITIZER_ERROR = re.compile(
    r"^=+ (?P<error>Invalid __\w+__ \w+) of size \d+ bytes\n"
    # `at KERNEL+0x2570 in FILE:LINE`, and in older releases `at 0x2570 in FILE:LINE:KERNEL` or `at 0x2570 in KERNEL`.
    r"=+ +at (?:0x[\da-f]+ in (?:.*:\d+:)?)?(?:void )?(?P<kernel>\w+).*\n"
    r"=+ +by thread \S+ in block \((?P<block>[\d,]+)\)\n(?:=+ +(?:Add?|Acc|and).*\n)*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Fault:
    failure: Failure
    launch: int | None = None  # counted among those of its kernel
    programs: tuple[tuple[int, ...], ...] = ()  # in which the GPU says that it happened
    origin: Origin | None = None  # of a kernel that Inductor launched


def fault_in(run: Run) -> Fault | None:
    if fault := run.facts.fault:
        return _of_launch(fault.kernel, fault.number, fault.error, run.output)
    if found := _SANITIZER_ERROR.search(run.output):
        message = re.sub(r"(?m)^=+ +", "", found[0]).strip()
        failure = Failure(Kind.SANITIZER, RUN_STAGE, None, message, found["error"], found["kernel"])
        return Fault(failure, programs=(tuple(map(int, found["block"].split(","))),))
    # A kernel that was not launched by `triton.jit`, such as one of torch's or of Inductor's.
    if (error := run.failure) and error.kind is Kind.HOST_ERROR and (named := _named(error.message, run.output)):
        message, origin = error.message.partition("\n")[0], None
        if named[0] is Kind.DEVICE_ASSERT and (found := _ASSERTION.search(run.output)):
            message += f"\nAssertion `{found[4][:MAX_CHARACTERS]}` failed"
            origins = [each for text, each in run.facts.generated_asserts if text == found[4]]
            origin = origins[0] if len({tuple(each.operations) for each in origins}) == 1 else None
        return Fault(Failure(named[0], RUN_STAGE, None, message, named[1]), origin=origin)
    return None


def is_failed_check(run: Run) -> bool:
    """Whether the script found fault with what its kernels computed."""
    failure = run.failure
    asserted = failure is not None and failure.kind is Kind.HOST_ERROR and failure.message.startswith("AssertionError")
    gave_up = failure is None and run.facts.exit_message is not None
    return run.facts.launched and (asserted or gave_up)


def sanitizer_refusal(run: Run) -> str | None:
    """Why a run under it shows nothing either way."""
    if reason := run.facts.no_sanitizer or run.trouble:
        return str(reason)
    if fault_in(run):
        return None
    if "ERROR SUMMARY: 0 errors" in run.output:
        return "the script failed under it" if run.facts.sanitized_exit else None
    complaints = re.findall(r"(?m)^=+ (?!COMPUTE-SANITIZER)(\w.*)", run.output)
    return complaints[0][:200] if complaints else "it printed no summary"


def _of_launch(kernel: str, number: int, error: str | None, output: str) -> Fault:
    if error is None:
        message = f"{kernel} was still running when the watchdog ended it"
        return Fault(Failure(Kind.KERNEL_HANG, RUN_STAGE, None, message, "does not finish", kernel), number)
    message = error.partition("\n")[0][:MAX_CHARACTERS]
    kind, essence = _named(message, output) or (Kind.DEVICE_ERROR, essence_of(message))
    asserts = _ASSERTION.findall(output) if kind is Kind.DEVICE_ASSERT else []
    if asserts:
        essence = asserts[0][3][:MAX_CHARACTERS]
        message += f"\nAssertion `{essence}` failed"
    programs = tuple(dict.fromkeys(tuple(map(int, ids)) for *ids, text in asserts if text == asserts[0][3]))
    return Fault(Failure(kind, RUN_STAGE, None, message, essence, kernel), number, programs[:MOST_HINTS])


def is_unspecified(run: Run) -> bool:
    """Now and then the driver reports a fault without its kind."""
    error = run.facts.fault.error if run.facts.fault else run.failure and run.failure.message
    return _UNSPECIFIED in (error or "") and not _ASSERTION.search(run.output)


def _named(message: str, output: str) -> tuple[Kind, str] | None:
    if _UNSPECIFIED in message and _ASSERTION.search(output):
        return Kind.DEVICE_ASSERT, _KINDS[Kind.DEVICE_ASSERT].pattern
    return next(((kind, found[0]) for kind, pattern in _KINDS.items() if (found := pattern.search(message))), None)
