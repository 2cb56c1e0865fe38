"""The form in which the engine and the probe compare a kernel's source."""

from __future__ import annotations

import ast
import copy


def bare_source(definition: ast.stmt) -> str:
    """Triton keeps no decorators."""
    assert isinstance(definition, ast.FunctionDef)
    bare = copy.copy(definition)
    bare.decorator_list = []
    return ast.unparse(bare)
