"""What a failure is, and when two are the same."""

import hashlib
import re
from dataclasses import dataclass, field
from enum import StrEnum

from trimton.probe.launches import Origin

# Stored failure groups carry this. Raise it whenever a given failure's signature would change.
SIGNATURE_VERSION = 1
_RENAMED_PASSES = {"streampipeline": "pipeline", "streampipelinev2": "pipeline", "loopinvariantcodemotion": "licm"}
_CAUGHT_CRASH = ("A signal was caught while processing", "RuntimeError: PassManager::run failed")
# Releases rename types and dialects.
_SPELLINGS = (
    (r"\b(f8E\dM\d)\w*", r"\1"),
    (r"\b(triton_gpu|triton_nvidia_gpu|ttn?g|amdgpu|amdg|nvgpu|nvg|tt)\.(experimental_)?", "tt."),
    (r"(tt\.ptr<\w+), N>", r"\1>"),
)


class Kind(StrEnum):
    FRONTEND_ERROR = "frontend_error"
    ASSERTION = "assertion"
    PASS_FAILURE = "pass_failure"
    LLVM_ERROR = "llvm_error"
    PTXAS_ERROR = "ptxas_error"
    SEGFAULT = "segfault"
    COMPILE_HANG = "compile_hang"
    OUT_OF_RESOURCES = "out_of_resources"
    HOST_ERROR = "host_error"
    ILLEGAL_ACCESS = "illegal_access"
    MISALIGNED = "misaligned"
    DEVICE_ASSERT = "device_assert"
    DEVICE_ERROR = "device_error"
    SANITIZER = "sanitizer"
    KERNEL_HANG = "kernel_hang"
    WRONG_RESULT = "wrong_result"


class Blame(StrEnum):
    COMPILER = "compiler"
    KERNEL = "kernel"  # or its inputs, or the reference that it is checked against


RUN_STAGE = "run"  # of a failure that a real GPU showed


@dataclass(frozen=True)
class Failure:
    kind: Kind
    stage: str | None  # frontend, ttir, ttgir, llir, ptx, cubin, amdgcn, hsaco, load, run or host; None in a log
    pass_name: str | None  # as `triton-opt` spells it
    message: str  # as it was printed
    essence: str  # the message without what varies between occurrences: paths, lines, addresses, names, sizes
    function: str | None = None  # that asserted or raised
    output: str = field(default="", compare=False, repr=False)
    blame: Blame | None = field(default=None, compare=False)  # at run time, where the interpreter could tell
    of_any_kernel: bool = field(default=False, compare=False)  # a trivial kernel showed it
    origin: Origin | None = field(default=None, compare=False, repr=False)  # of one that was only seen
    nested_pass: str | None = field(default=None, compare=False)  # that `pass_name` ran, as MLIR names it

    @property
    def kernel(self) -> str | None:
        return self.function if self.stage == RUN_STAGE else None

    @property
    def is_about_size(self) -> bool:
        """Any large enough block fails so, and the useful answer is the nearest configuration that works."""
        return self.kind in (Kind.OUT_OF_RESOURCES, Kind.COMPILE_HANG)

    @property
    def may_be_caught_crash(self) -> bool:
        """Since Triton 3.3 MLIR recovers from a segfault. It says so only in the first pipeline that a process runs."""
        return self.kind is Kind.PASS_FAILURE and self.essence.startswith(_CAUGHT_CRASH)

    @property
    def signature(self) -> str:
        parts = (self.kind, self.stage, self.pass_name, self.function, self.essence)
        return hashlib.sha256("\n".join(part or "" for part in parts).encode(errors="replace")).hexdigest()[:16]

    def resembles(self, other: "Failure") -> bool:
        """The looser test for another release or target, where wording drifts."""
        if self.kind != other.kind or not self._same_place(other):
            return False
        if self.may_be_caught_crash and other.may_be_caught_crash:
            return True
        if self.kind == Kind.ASSERTION and self.function and not _is_generic(self.function):
            return _unqualified(self.function) == _unqualified(other.function or "")
        if self.kind == Kind.FRONTEND_ERROR:
            return _unwrapped(self.essence) == _unwrapped(other.essence)
        return _respelled(self.essence) == _respelled(other.essence)

    def repeats(self, other: "Failure") -> bool:
        """The same words in the same place, for a run that need not know the pass."""
        return self.resembles(other) and (self.essence == other.essence or self.may_be_caught_crash)

    def _same_place(self, other: "Failure") -> bool:
        if self.stage and other.stage and self.stage != other.stage:
            return False
        return None in (self.pass_name, other.pass_name) or _family(self.pass_name) == _family(other.pass_name)


def _family(pass_name: str | None) -> str:
    """One pass goes by several names: each vendor has its own lowering, and releases move passes between prefixes."""
    name = re.sub(r"triton|nvidia|amd|gpu|-", "", pass_name or "")
    return _RENAMED_PASSES.get(name, name)


def _respelled(essence: str) -> str:
    for pattern, spelling in _SPELLINGS:
        essence = re.sub(pattern, spelling, essence)
    return essence


def _unwrapped(essence: str) -> str:
    """Releases quote a frontend error's cause as `words`, `ValueError: words` or `ValueError('words')`."""
    return re.sub(r"\w+Error[:(]|\W", "", essence)


def _unqualified(function: str) -> str:
    return function.rpartition("::")[2]


def _is_generic(function: str) -> bool:
    """LLVM's containers and casts assert on behalf of any caller, so their name identifies nothing."""
    return bool(re.match(r"(llvm|std)::", function))
