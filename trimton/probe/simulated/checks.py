"""Lets a script go on past its numeric checks, which cannot hold when no kernel has run."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from typing import Any

import torch
import triton.testing

from ..patching import around
from .contents import contents
from .marks import tensors_in

_EXCUSE = "__trimton_excused__"


def excuse_asserts(tree: ast.Module) -> ast.Module:
    """Rewrites `assert x` to pass once unknown values have been read. Triton reads kernels from the file, not this."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            excuse = ast.copy_location(ast.Call(ast.Name(_EXCUSE, ast.Load()), [], []), node.test)
            node.test = ast.copy_location(ast.BoolOp(ast.Or(), [node.test, excuse]), node.test)
    return ast.fix_missing_locations(tree)


def _compare(check: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    if any(map(contents.is_unknown, tensors_in((args, kwargs)))):
        contents.note_unknown_read()
    else:
        check(*args, **kwargs)


def install() -> None:
    setattr(builtins, _EXCUSE, lambda: contents.unknown_was_read)
    around(torch.testing, "assert_close", _compare)
    around(triton.testing, "assert_close", _compare)
