"""Cuts a C++ stack to the frames that matter: where it crashed, and the way there through Triton's own code."""

import itertools
import posixpath
import re
from collections.abc import Iterable

from trimton.diagnosis.essence import function_name
from trimton.diagnosis.symbols import Symbol
from trimton.model.stack import Frame

MOST_FRAMES = 12
MOST_LIBRARY_FRAMES = 3  # of LLVM and MLIR, above the first of Triton's
NAME_CHARACTERS = 200

_IN_TRITON = re.compile(
    r"(?:^|/)((?:third_party/(?:nvidia|amd|proton)|include/triton|python/src(?=/[^/]+$)"
    r"|(?<!llvm/)(?<!mlir/)lib/(?:Analysis|Conversion|Dialect|Instrumentation|Plugins?|Target|Tools))"
    r"/[\w/.+-]+\.(?:cpp|cc|h|hpp))$"
)
# What only carries a call from a pass to its patterns and callbacks.
_DISPATCH = re.compile(
    r"std::|__gnu_cxx::|pybind11::|nanobind::|llvm::(function_ref|unique_function|detail::|TypeSwitch)"
    r"|(mlir::)?(detail::walk|walk|Operation::walk|PatternApplicator|Operation(Legalizer|Converter)|apply\w+(Conversion|Greedily))"
    r"|(mlir::)?(Greedy|RegionPattern|Conversion(Pattern|Target)::|ConvertOpToLLVMPattern|Op(Conversion|Rewrite)Pattern)"
    r"|mlir::(detail::OpOrInterfaceRewrite|MLIRContext::executeAction)"
)
_PASS_MANAGER = ("mlir::detail::OpToOpPassAdaptor", "mlir::PassManager", "llvm::CrashRecoveryContext")
_PASS_ENTRY = ("runOnOperation", "runOnMachineFunction")


def frames_that_matter(symbols: Iterable[Symbol]) -> tuple[Frame, ...]:
    # What is beyond the pass is the same for every crash. A verifier runs after it, from the pass manager.
    within = itertools.takewhile(lambda each: not each.function.startswith(_PASS_MANAGER), map(_frame, symbols))
    frames = [each for each in within if each.function and not _DISPATCH.match(each.function)]
    end = next((at + 1 for at, each in enumerate(frames) if each.function.endswith(_PASS_ENTRY)), None)
    frames = frames[:end]
    if any(each.file for each in frames):
        above = list(itertools.takewhile(lambda each: not each.file, frames))
        # The one that crashed, and those that Triton called.
        above = above[:1] + above[1:][1 - MOST_LIBRARY_FRAMES :]
        frames = above + [each for each in frames if each.file]
    frames = list(dict.fromkeys(frames))  # a recursion is shown once
    return tuple(frames if len(frames) <= MOST_FRAMES else [*frames[: MOST_FRAMES - 1], frames[-1]])


def source_file(path: str) -> str | None:
    """Relative to Triton's source tree, wherever that was. None for LLVM's files, the system's, and generated ones."""
    found = _IN_TRITON.search(posixpath.normpath(path))
    return found[1] if found else None


def _frame(symbol: Symbol) -> Frame:
    name = function_name(symbol.declaration)[:NAME_CHARACTERS]
    file = source_file(symbol.path) if symbol.path else None
    return Frame(name, file, symbol.line if file else None)
