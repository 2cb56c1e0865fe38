"""Ordinary dtypes in place of special ones, in the kernel and the launch together."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.passes.compound import compound
from trimton.reduce.python.program import Program
from trimton.reduce.python.size import estimate_tokens
from trimton.reduce.python.substitutes import torch_dtype

_DTYPE = re.compile(r"(tl|gl|torch)\.((u?int|b?float)\d\w*|bool)")


def simplify_dtypes(program: Program) -> Iterator[Edit]:
    mentions: dict[str, list[tuple[ast.Attribute, ast.AST]]] = defaultdict(list)
    for parent in ast.walk(program.tree):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Attribute) and _DTYPE.fullmatch(program.source(node)):
                mentions[torch_dtype(node.attr)].append((node, parent))
    for dtype, found in mentions.items():
        in_launch = [(node, parent) for node, parent in found if program.source(node).startswith("torch")]
        plainer = {"torch.float32": [], "torch.int32": ["float32"]}.get(
            dtype, ["float32", "int32" if "int" in dtype else "float16"]
        )
        for other in (each for each in mentions if each != dtype and ("int" in each) == ("int" in dtype)):
            name = mentions[other][0][0].attr
            if not any(program.source(node).startswith("torch") for node, _ in found) and name not in plainer:
                edit = Edit(tuple(_patch(program, *mention, name) for mention in found), (dtype, other))
                yield from (each for each in compound(program, edit) if _is_shorter(each, program))
        for name in plainer:
            for group in (found, in_launch) if 0 < len(in_launch) < len(found) else (found,):
                if group is in_launch or dtype != "torch.int32" or len(in_launch) == len(found):
                    yield Edit(tuple(_patch(program, *mention, name) for mention in group), (dtype, name, len(group)))


def _is_shorter(whole: Edit, program: Program) -> bool:
    return estimate_tokens(whole.patches[0].text) < program.length


def _patch(program: Program, node: ast.Attribute, parent: ast.AST, name: str) -> Patch:
    module = program.source(node.value)
    if module == "torch" and name == "float32" and isinstance(parent, ast.keyword):
        return program.without(parent)
    return program.patch(node, f"{module}.{name}")
