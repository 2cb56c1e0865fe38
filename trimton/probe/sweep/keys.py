"""What a compilation is known by, in this run and in later ones."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import inspect
import os
import re
import tempfile
import types
import uuid
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import triton.language as tl

from .. import releases
from ..capture.definitions import Definitions
from ..capture.launch import Launch
from ..capture.literals import is_from_toolchain

_SETTING = re.compile(r"(TRITON|MLIR|LLVM|DISABLE|ENABLE|AMDGCN|NVPTX|PTXAS|OPTIMIZE|ALLOW_LHS|STORE_TMEM|USE_IR)_\w+")
_DIFFERS_EACH_RUN = ("TRITON_CACHE_DIR",)
_READING_OUTSIDE = {"environ", "getenv", "open", "read_text", "import_module", "modules", "globals"}
UNREPEATABLE = "once-"  # opens a key that no later run can have


class _Hashed(BaseException):
    pass


def tritons_key(compile_kernel: Callable[..., Any], args: Any, kwargs: Any) -> str:
    """Of the source, the arguments' specialization, the options and the target. Nothing is compiled."""

    def stop(key: str) -> NoReturn:
        raise _Hashed(key)

    try:
        with _cache_manager(stop):
            inspect.unwrap(compile_kernel)(*args, **kwargs)
    except _Hashed as hashed:
        return str(hashed.args[0])
    raise RuntimeError("This Triton compiles without asking its cache.")


class Keys:
    """Triton's own key misses a module's attributes, a function among the arguments, and most switches."""

    def __init__(self, salt: str) -> None:
        self._salt = salt
        self._sources: dict[int, _Source] = {}  # by the function's id
        self._texts: dict[object, list[_Source]] = {}

    def of(self, tritons: str, launch: Launch | None, is_config: bool = False) -> str:
        """A kernel's globals are read when Triton would read them, but only once for an autotuner's configs."""
        functions = list(functions_of(launch)) if launch else []
        if (variant := (tritons, *map(id, functions))) not in self._texts:
            if not is_config:
                self.forget_sources()
            self._texts[variant] = [*map(self.source, functions), *map(_Source, _objects_of(launch) if launch else ())]
        texts = [each.text for each in self._texts[variant]]
        names = sorted(name for name in os.environ if _SETTING.fullmatch(name) and name not in _DIFFERS_EACH_RUN)
        whole = [self._salt, tritons, texts, [(name, os.environ[name]) for name in names]]
        return UNREPEATABLE * any(text.startswith(UNREPEATABLE) for text in texts) + _digest(whole)

    def source(self, function: Any) -> _Source:
        if id(function) not in self._sources:
            self._sources[id(function)] = _Source(function)
        return self._sources[id(function)]

    def forget_sources(self) -> None:
        self._sources.clear()


def functions_of(launch: Launch) -> Iterator[Any]:
    return _functions([launch.kernel, *launch.args, *launch.kwargs.values()])


def _functions(values: Any) -> Iterator[Any]:
    return (each for each in _leaves(values) if isinstance(each, releases.jit_types()))


def _objects_of(launch: Launch) -> Iterator[Any]:
    """The user's own among its arguments. Triton knows them only by how they print."""
    for each in _leaves([*launch.args, *(value for name, value in launch.kwargs.items() if name != "grid")]):
        kind = each if isinstance(each, type | types.ModuleType | types.FunctionType) else type(each)
        if not (is_from_toolchain(kind) or hasattr(kind, "data_ptr") or hasattr(kind, "item")):
            yield each


def _leaves(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, tl.constexpr):
            yield from _leaves([value.value])
        elif isinstance(value, tuple | list):
            yield from _leaves(value)
        else:
            yield value


def _reads_outside(source: str) -> bool:
    """As a `constexpr_function` may, which is plain Python."""
    return any(
        isinstance(node, ast.Import | ast.ImportFrom)
        or getattr(node, "attr", getattr(node, "id", None)) in _READING_OUTSIDE
        for node in ast.walk(ast.parse(source))
    )


class _Source(Definitions):
    """Of a function with its helpers and globals, and where they are."""

    def __init__(self, function: Any) -> None:
        super().__init__()
        self.function = function  # so that its id stays its own
        self.reached: list[Any] = []
        try:
            expression = self.source(function)
            # A class may have been given attributes that its source lacks.
            is_whole = not isinstance(function, type) and not any(map(_reads_outside, self.functions))
        except Exception:
            is_whole = False
        if not is_whole:  # it uses something that cannot be written down, and so cannot be compared
            self.text = f"{UNREPEATABLE}{uuid.uuid4()}"
            return
        codes = (each.fn.__code__ for each in self.reached)
        generated = tempfile.gettempdir() + os.sep  # anew in each run
        places = [
            (code.co_filename, code.co_firstlineno) for code in codes if not code.co_filename.startswith(generated)
        ]
        self.text = _digest([places, expression, self.constants, self.functions])

    def _define(self, value: Any) -> None:
        self.reached += _functions([value])
        super()._define(value)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


@contextlib.contextmanager
def cached_under(key: str) -> Iterator[Any]:
    """Has Triton keep a kernel's files under our key. Gives their folder."""
    manager = releases.compiler.get_cache_manager(key.removeprefix(UNREPEATABLE))
    with _cache_manager(lambda _key: manager):
        yield manager.cache_dir


@contextlib.contextmanager
def _cache_manager(replacement: Callable[[str], Any]) -> Iterator[None]:
    names = vars(releases.compiler)
    original, names["get_cache_manager"] = names["get_cache_manager"], replacement
    try:
        yield
    finally:
        names["get_cache_manager"] = original
