"""What a failure says about the place in Triton's source where it was caused."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from trimton.diagnosis.frames import source_file
from trimton.model.failure import Failure, Kind
from trimton.model.stack import Stack

MOST_FILES = 6
MOST_PASS_PATHS = 4
_CPP_PLACE = re.compile(r"([\w/.+-]{1,300}\.(?:cpp|cc|h|hpp)):\d")
_PYTHON_PLACE = re.compile(r'File "([^"\n]*)/triton/([\w/]+\.py)", line')
_BACKEND_FILE = re.compile(r"backends/(\w+)/(.+)")
# What stands on the stack of every error in a kernel or a pass.
_CARRIERS = ("runtime/jit.py", "runtime/autotuner.py", "compiler/compiler.py")
_CODE_GENERATOR = "python/triton/compiler/code_generator.py"  # which Triton cuts out of its tracebacks
_OPERATION = re.compile(r"\b(?:tl|gl|ttgl|tt|ttg|ttng|scf|arith|math)\.([\w.]+)")
_PREFIXES = re.compile(r"triton|nvidia|amd|nvgpu|gpu|^convert|[-_]")


@dataclass(frozen=True)
class Clues:
    files: tuple[str, ...]  # the one that fails, and then its callers
    passes: tuple[str, ...]
    text: str  # whose words a commit's subject may share
    is_amd: bool

    @classmethod
    def of(cls, failure: Failure, stack: Stack | None, program: str, is_amd: bool) -> Self:
        asserting = filter(None, map(source_file, _CPP_PLACE.findall(failure.message)))
        # Any other error's traceback only shows where Python called the compiler.
        raising = _python_files(failure.output) if failure.kind is Kind.FRONTEND_ERROR else ()
        files = [*asserting, *(stack.files if stack else ()), *raising]
        passes = tuple(filter(None, (failure.nested_pass, failure.pass_name)))
        functions = [frame.function.rpartition("::")[2] for frame in stack.frames if frame.file] if stack else []
        words = (failure.essence, failure.function or "", *functions, *passes, *_OPERATION.findall(program))
        return cls(tuple(dict.fromkeys(files))[:MOST_FILES], passes, " ".join(words), is_amd)

    def pass_paths(self, tree: Sequence[str]) -> list[str]:
        """Triton names a pass's file, or its folder, after the pass."""
        other = "nvidia" if self.is_amd else "amd"
        sources = [PurePosixPath(each) for each in tree if each.endswith(".cpp") and source_file(each)]
        sources = [each for each in sources if other not in str(each).lower() and "proton" not in each.parts]
        found: list[PurePosixPath] = []
        for name in filter(None, map(_bare, self.passes)):
            folders = [each.parent for each in sources if _bare(each.parent.name).startswith(name)]
            outside = [each for each in sources if each.parent not in folders]
            named = [each for each in outside if _bare(each.stem) == name]
            found += [*named, *folders] or [each for each in outside if name in _bare(each.stem)]
        return [str(each) for each in dict.fromkeys(found)][:MOST_PASS_PATHS]


def _bare(name: str) -> str:
    return _PREFIXES.sub("", name.lower()).removesuffix("pass")


def _python_files(traceback: str) -> Iterator[str]:
    """Innermost first. The user's own code may lie in a folder called `triton` too."""
    places = _PYTHON_PLACE.findall(traceback)
    sites = {site for site, name in places if name in _CARRIERS}
    for name in reversed([name for site, name in places if site in sites]):
        if backend := _BACKEND_FILE.fullmatch(name):
            yield f"third_party/{backend[1]}/backend/{backend[2]}"
        elif name not in _CARRIERS:
            yield f"python/triton/{name}"
    yield _CODE_GENERATOR
