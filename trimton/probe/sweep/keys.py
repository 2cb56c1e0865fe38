"""What a compilation is known by, in this run and in later ones."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from .. import releases
from ..capture.definitions import Definitions
from ..capture.launch import Launch

_SETTING = re.compile(r"(TRITON|MLIR|LLVM|DISABLE|ENABLE|AMDGCN|NVPTX|PTXAS|OPTIMIZE|ALLOW_LHS|STORE_TMEM|USE_IR)_\w+")
_DIFFERS_EACH_RUN = ("TRITON_CACHE_DIR",)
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


def key_of(tritons: str, launch: Launch | None, salt: str) -> str:
    """Triton's own key misses a module's attributes, a function among the arguments, and most switches."""
    given = [launch.kernel, *launch.args, *launch.kwargs.values()] if launch else []
    sources = [source_of(each) for each in _functions(given)]
    switches = sorted(
        each for each in os.environ.items() if _SETTING.fullmatch(each[0]) and each[0] not in _DIFFERS_EACH_RUN
    )
    digest = hashlib.sha256(repr([salt, tritons, [text for text, _ in sources], switches]).encode()).hexdigest()
    return UNREPEATABLE * any(text.startswith(UNREPEATABLE) for text, _ in sources) + digest


def _functions(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, releases.jit_types()):
            yield value
        elif isinstance(value, tuple):
            yield from _functions(value)


class _Sources(Definitions):
    def __init__(self) -> None:
        super().__init__()
        self.reached: list[Any] = []

    def _define(self, value: Any) -> None:
        self.reached += _functions([value])
        super()._define(value)


def source_of(function: Any) -> tuple[str, list[Any]]:
    """With its helpers and globals, and where they are; and those helpers. Triton too reads them only once."""
    return _source_of(id(function), function.src, function)


@functools.cache
def _source_of(_identity: int, _text: str, function: Any) -> tuple[str, list[Any]]:
    sources = _Sources()
    try:
        sources.source(function)
    except Exception:  # it uses something that cannot be written down, and so cannot be compared
        return f"{UNREPEATABLE}{uuid.uuid4()}", sources.reached
    places = [f"{each.fn.__code__.co_filename}:{each.fn.__code__.co_firstlineno}" for each in sources.reached]
    places = [each for each in places if not each.startswith(tempfile.gettempdir() + os.sep)]  # generated anew each run
    return "\n".join([*places, *sources.constants, *sources.functions]), sources.reached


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
