"""Where a launch came from. No path leaves the project or the package, so none names a home folder."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import linecache
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .launches import NOT_OPTIONS, Operation, Origin, SourceLine

TEXT_CHARACTERS = 200
_DIAGNOSTIC = re.compile(
    r'(?m)^(?:loc\((?:callsite\()*")?([^"\n:]+\.py)"?:(\d+):\d+.*?: error: (?!Failures have|A failure has)'
)
GENERATION, COPY_OF = "trimton_generation", "trimton_copy_of"  # attributes of a kernel that Inductor wrote
_NOT_THE_USERS = (Path(__file__).parent, Path(sysconfig.get_path("stdlib")))


def origin_of(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any], project: Path) -> Origin:
    generation = getattr(kernel, GENERATION, None)
    if generation is None:
        function = getattr(kernel, COPY_OF, kernel)
        _, library, version = _package_of(Path(function.fn.__code__.co_filename), project) or (None, None, None)
        origin = Origin(kernel.fn.__name__, definition_of(function, project), library, version)
        origin = replace(origin, copied=hasattr(kernel, COPY_OF))
    else:
        template = next((each.name for each in generation.operations([generation.template])), None)
        origin = replace(generated_origin(kernel.fn.__name__, generation.operations()), template=template)
    return replace(
        origin,
        caller=calling_line(project),
        test=os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0][:TEXT_CHARACTERS] or None,
        config=_config(kernel, args, kwargs),
    )


def definition_of(function: Any, project: Path) -> SourceLine:
    code = function.fn.__code__
    return source_line(Path(code.co_filename), _line_of_def(code), project)


def failing_line(visited: list[tuple[str, int]], diagnostics: str, project: Path) -> SourceLine | None:
    """The innermost of the kernel's and its helpers' lines, outside Triton's own library."""
    places = [*visited, *((file, int(number)) for file, number in _DIAGNOSTIC.findall(diagnostics))]
    tritons = Path(sys.modules["triton"].__path__[0])
    own = (each for each in places if linecache.getline(*each) and tritons not in Path(each[0]).parents)
    return next((source_line(Path(file), number, project) for file, number in own), None)


def is_inductors(kernel: Any) -> bool:
    return hasattr(kernel, GENERATION) or hasattr(kernel, COPY_OF)


def generated_origin(name: str, operations: Sequence[Operation]) -> Origin:
    """Without operations it is from a file that some other torch may have written."""
    version = str(sys.modules["torch"].__version__) if operations else None
    return Origin(name, library="torch", version=version, generated=True, operations=operations)


def _line_of_def(code: Any) -> int:
    """A function's first line is its first decorator's."""
    lines = enumerate(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :], code.co_firstlineno)
    return next((number for number, text in lines if text.lstrip().startswith("def ")), int(code.co_firstlineno))


def calling_line(project: Path) -> SourceLine | None:
    return users_line(_callers(), project)


def _callers() -> Iterator[tuple[Path, int]]:
    """Without the functions that Dynamo rewrote, where the whole graph is called from the first line."""
    rewritten = getattr(sys.modules.get("torch._dynamo.utils"), "orig_code_map", ())
    for frame, number in traceback.walk_stack(sys._getframe()):
        if frame.f_code not in rewritten:
            yield Path(frame.f_code.co_filename), number


def users_line(innermost_first: Iterable[tuple[Path, int]], project: Path) -> SourceLine | None:
    for named, number in innermost_first:
        file = named.absolute()
        is_ours = any(map(file.is_relative_to, _NOT_THE_USERS))
        if file.is_relative_to(project) and not is_ours and file.is_file() and not _package_of(file, project):
            return source_line(file, number, project)
    return None


def source_line(file: Path, number: int, project: Path) -> SourceLine:
    package, whole = _package_of(file, project), file.absolute()
    root = package[0] if package else project if whole.is_relative_to(project) else whole.parent
    return SourceLine(
        str(whole.relative_to(root)), number, linecache.getline(str(file), number).strip()[:TEXT_CHARACTERS]
    )


@functools.cache
def _package_of(file: Path, project: Path) -> tuple[Path, str, str | None] | None:
    """The folder that it is installed in, its name and its version."""
    roots = [root for entry in sys.path if (root := Path(entry).absolute()) in file.parents]
    for root in sorted(roots, key=lambda each: -len(each.parts)):
        listed = f"\n{file.relative_to(root)},"
        for package in importlib.metadata.distributions(path=[str(root)]):
            if listed in f"\n{package.read_text('RECORD')}":
                return root, package.metadata["Name"], package.version
        if not file.is_relative_to(project) and root != file.parent:  # a checkout, on the path or installed editable
            name = file.relative_to(root).parts[0]
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                return root, name, importlib.metadata.version(name)
            return root, name, None
    return None


def _config(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, str]:
    """Numbers and flags only: a string may be a secret."""
    constants = {kernel.arg_names[position] for position in kernel.constexprs}
    given = {**dict(zip(kernel.arg_names, args, strict=False)), **kwargs}
    return {
        name: repr(value)
        for name, value in given.items()
        if type(value) in (bool, int, float) and (name in constants or name not in (*kernel.arg_names, *NOT_OPTIONS))
    }
