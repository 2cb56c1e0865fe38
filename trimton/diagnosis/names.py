"""A failure in a few words."""

import re
import textwrap

from trimton.model.failure import RUN_STAGE, Failure, Kind
from trimton.probe.reports import Difference

BRIEF_CHARACTERS = 240
_NOUNS = {
    Kind.FRONTEND_ERROR: "frontend error",
    Kind.ASSERTION: "compiler assertion",
    Kind.PASS_FAILURE: "pass failure",
    Kind.LLVM_ERROR: "LLVM error",
    Kind.PTXAS_ERROR: "ptxas error",
    Kind.SEGFAULT: "compiler segfault",
    Kind.COMPILE_HANG: "compile hang",
    Kind.OUT_OF_RESOURCES: "out-of-resources error",
    Kind.HOST_ERROR: "host-side error",
    Kind.ILLEGAL_ACCESS: "illegal memory access",
    Kind.MISALIGNED: "misaligned access",
    Kind.SANITIZER: "compute-sanitizer error",
}


def describe(failure: Failure) -> str:
    """Such as "compiler assertion in tritongpu-pipeline"."""
    noun = _NOUNS.get(failure.kind, failure.kind.replace("_", " "))
    if failure.kind is Kind.SANITIZER and failure.message.startswith("`"):  # the interpreter's, which quotes the line
        noun = "out-of-bounds access"
    if failure.stage == RUN_STAGE:
        return f"{noun} in {failure.kernel}" if failure.kernel else noun
    if failure.pass_name and failure.nested_pass:
        return f"{noun} in {failure.nested_pass}, a pass within {failure.pass_name}"
    if failure.pass_name:
        return f"{noun} in {failure.pass_name}"
    if failure.kind is Kind.HOST_ERROR:
        return f"{noun} in {failure.function}" if _is_telling(failure.function) else noun
    return f"{noun} in the {failure.stage} stage" if failure.stage not in (None, "frontend", "load", "cubin") else noun


def _is_telling(function: str | None) -> bool:
    return function is not None and not function.startswith(("<", "__"))


def headline(failure: Failure) -> str:
    """The failure's own words, without the paths and declarations around them."""
    if failure.kind is Kind.ASSERTION and failure.function:
        # The essence may have a template's arguments added.
        printed = re.search(r"Assertion [`'](.*)' failed\.", failure.message)
        expression = printed[1] if printed else failure.essence
        added = failure.essence.partition(expression)[2] if expression else ""
        return f"Assertion `{expression}' failed in {failure.function}{added}"
    return " ".join(line for line in failure.message.splitlines()[:2] if not line.startswith("Pipeline failed"))


def brief(failure: Failure) -> str:
    return textwrap.shorten(headline(failure), BRIEF_CHARACTERS, placeholder=" …")


def difference(found: Difference) -> str:
    """The message of a wrong result that the script itself does not complain of."""
    place = f"element {found.element} of `{found.subject}`"
    return f"The GPU writes {found.actual:g} to {place}, and Triton's interpreter {found.expected:g}."
