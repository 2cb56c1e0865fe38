"""Whose failure it most likely is. This goes by where the failure happened, and says nothing of its cause."""

import re
from enum import StrEnum

from trimton.model.failure import RUN_STAGE, Blame, Failure, Kind
from trimton.probe.launches import Origin


class Owner(StrEnum):
    COMPILER = "compiler"
    KERNEL = "kernel"
    HOST = "host"
    INDUCTOR = "inductor"
    PTXAS = "ptxas"
    INSTALLATION = "installation"


_BY_BLAME = {
    Blame.COMPILER: (Owner.COMPILER, "the interpreter runs the same kernel without this failure"),
    Blame.KERNEL: (Owner.KERNEL, "it goes wrong in the interpreter, where no GPU code is run"),
}
_TOO_OLD = re.compile(r"Unsupported \.version|not defined for option 'gpu-name'|computeCapability not supported")
_MISSING_API = re.compile(r"(No module named|cannot import name .* from|module) 'triton[.']")
_PTXAS_BROKE = re.compile(r"(?i)internal|segmentation|sigsegv|error code -?\d+|memory allocation")
_TYPE = re.compile(r"(?i)bf16|bfloat|\bfp?8|float8|e[2-5]m[0-3]")
_NEEDS_NEWER = re.compile(r"(?i)requires \.target sm_|only supported (on|for|in) (compute capability|sm_?\d)")
_FRAME = re.compile(r'^\s*File "(.*)", line \d+', re.MULTILINE)


def likely_owner(failure: Failure, origin: Origin | None = None) -> tuple[Owner, str] | None:
    """With the reason, as the end of a sentence. At run time only the interpreter can tell, and not always."""
    if failure.of_any_kernel:
        return Owner.INSTALLATION, "a trivial kernel fails there too"
    if failure.stage == RUN_STAGE:
        return _BY_BLAME[failure.blame] if failure.blame else None
    if _TOO_OLD.search(failure.message):
        return Owner.INSTALLATION, "this Triton, or its ptxas, does not know the GPU"
    if _MISSING_API.search(failure.message):
        return Owner.INSTALLATION, "this Triton lacks something that the script uses"
    if failure.kind is not Kind.HOST_ERROR and _TYPE.search(failure.message) and _NEEDS_NEWER.search(failure.message):
        return Owner.KERNEL, "it uses a type that this GPU does not have"
    if failure.kind is Kind.PTXAS_ERROR and not _PTXAS_BROKE.search(failure.message):
        return Owner.COMPILER, "ptxas rejects the PTX that Triton wrote"
    if failure.kind is Kind.PTXAS_ERROR or failure.stage == "cubin":
        return Owner.PTXAS, "ptxas does not get through the PTX"
    if failure.kind is Kind.FRONTEND_ERROR and origin and origin.generated:
        return Owner.INDUCTOR, "Triton's frontend rejects the code that it generated"
    if failure.kind is Kind.FRONTEND_ERROR:
        return Owner.KERNEL, "Triton's frontend rejects its source"
    if failure.kind is Kind.OUT_OF_RESOURCES:
        return Owner.KERNEL, "its launch needs more than this GPU has"
    if failure.kind is Kind.HOST_ERROR:
        if not (frames := _FRAME.findall(failure.output)):  # result.json keeps no traceback
            return Owner.HOST, "the error is raised on the host, outside the compiler"
        if "/triton/" in frames[-1]:
            return Owner.HOST, "Triton's runtime rejects what the launching code gave it"
        return Owner.HOST, "the error is raised in the Python code around it"
    if failure.kind is Kind.COMPILE_HANG:
        return Owner.COMPILER, "one of its steps does not finish"
    return Owner.COMPILER, "the frontend accepts the kernel, and a later step fails"
