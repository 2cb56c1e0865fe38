"""Applies a workaround to a program whose files are as its user gave them."""

from __future__ import annotations

import ast
import inspect
import os
from collections.abc import Callable
from typing import Any

from . import releases
from .facts import Facts
from .kernel_source import bare_source
from .patching import around
from .watch import watch


def prepare() -> None:
    if watch.request.sources:
        around(releases.jit_types()[0], "parse", _parse)
    exec(compile(watch.request.preamble, "workaround.py", "exec"), {"__name__": "workaround"})


def before_launch(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    for name in watch.request.unset_switches:  # only now, since the script may set one itself
        os.environ.pop(name, None)
    if not (overrides := _overrides(kernel, args, kwargs)):
        return args, kwargs
    watch.journal.note(Facts(overridden=True))
    args = tuple(overrides.get(name, value) for name, value in zip(kernel.arg_names, args, strict=False))
    named = {name: value for name, value in overrides.items() if name not in kernel.arg_names[: len(args)]}
    return args, {name: value for name, value in (kwargs | named).items() if value is not None or name not in named}


def _overrides(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    found = dict(watch.request.overrides.get(kernel.fn.__name__, {}))
    for function, name, own, size in watch.request.blocks:
        if function == kernel.fn.__name__:
            given = inspect.signature(kernel.fn).bind_partial(*args)
            given.apply_defaults()
            if (given.arguments | kwargs | found).get(name) == own:
                found[name] = size
    return found


def _parse(parse: Callable[[Any], ast.Module], function: Any) -> ast.Module:
    tree = parse(function)
    if edited := watch.request.sources.get(bare_source(tree.body[0])):
        watch.journal.note(Facts(overridden=True))
        return ast.parse(edited)
    return tree
