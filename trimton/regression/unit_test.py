"""A script of kernels and one launch as a test, in the style of Triton's `python/test/unit/`."""

import ast
import re
import textwrap
from collections.abc import Sequence
from itertools import groupby

from trimton.model.failure import Failure
from trimton.reduce.python.formatting import formatted

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)
_DEVICE = re.compile(r"""\bdevice=['"]cuda['"]""")
_DATA_FILE = re.compile(r"""\bopen\((['"]inputs\.json['"])\)""")
# Without one, a kernel that makes its own descriptors compiles, and then cannot be launched.
_ALLOCATOR = "triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device=device))"


def name_for(failure: Failure) -> str:
    place = failure.nested_pass or failure.pass_name or failure.stage or ""
    words = re.findall(r"[A-Z]+\d*(?![a-z])|[A-Za-z][a-z\d]*", f"{place} {failure.kind}".removeprefix("run "))
    return "_".join(["test", *(word for word, _ in groupby(map(str.lower, words)))])


def as_test(script: str, name: str) -> str:
    """Kernels stay at the top, with the constants that they use. The rest becomes the test."""
    statements = ast.parse(script).body
    shared = _shared(statements)
    top = "\n".join(ast.unparse(each) for each in statements if each in shared)
    body = [_DEVICE.sub("device=device", ast.unparse(each)) for each in statements if each not in shared]
    if "make_tensor_descriptor" in top and "set_allocator" not in script and ".warmup(" not in script:
        body.insert(0, _ALLOCATOR)
    imports = [f"import {each}" for each in ("torch", "triton") if f"{each}." in "".join(body)]
    if _DATA_FILE.search(top):
        top = _DATA_FILE.sub(r"open(Path(__file__).with_name(\1))", top)
        imports.append("from pathlib import Path")
    missing = [each for each in imports if each not in top.splitlines()]
    # With a default, it runs both in Triton's suite and by itself, where no fixture gives a device.
    test = f"def {name}(device='cuda'):\n" + textwrap.indent("\n".join(body), "    ")
    return formatted("\n".join([*missing, top, test]) + "\n", captured=True)


def _shared(statements: Sequence[ast.stmt]) -> list[ast.stmt]:
    shared = [each for each in statements if isinstance(each, _DEFINITIONS) or ast.unparse(each).startswith("os.env")]
    for statement in shared:  # it grows
        used = _free_names(statement)
        shared += [each for each in statements if each not in shared and _names(each, ast.Store) & used]
    return shared


def _free_names(statement: ast.stmt) -> set[str]:
    parameters = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    return _names(statement, ast.Load) - _names(statement, ast.Store) - parameters


def _names(statement: ast.stmt, context: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}
