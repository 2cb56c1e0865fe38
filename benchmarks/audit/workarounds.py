"""Follows a workaround's sentence, as its reader would."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace

from benchmarks.audit.checker import Check
from benchmarks.audit.judge import Unchecked


def follow(sentence: str, check: Check) -> Check:
    if found := re.match(r"(?:Upgrade|Go back) to (?:a torch that comes with )?Triton (\d[\w.]*\w)", sentence):
        return replace(check, triton=found[1])
    if found := re.match(r"Set `(\w+)=(.*?)` in the environment", sentence):
        return replace(check, environment=((found[1], found[2]),))
    if (found := re.match(r"Launch `(\w+)` ", sentence)) and (settings := _settings(sentence)):
        return replace(check, kernel=found[1], settings=settings)
    if found := re.search(r"pass `(\w+=.*?)` to `tl\.dot`", sentence):
        added = ast.parse(f"f({found[1]})", mode="eval").body.keywords
        return _edited(check, lambda node: _rekey(node, "dot", ("allow_tf32", "input_precision"), added))
    if found := re.match(r"Remove `(\w+)` from `tl\.range`", sentence):
        return _edited(check, lambda node: _rekey(node, "range", (found[1],), []))
    if found := re.match(r"Unset `(\w+)`", sentence):
        return _edited(check, lambda node: _unset(node, found[1]))
    raise Unchecked("the checker cannot follow the sentence")


def _settings(sentence: str) -> tuple[tuple[str, str], ...]:
    found = re.findall(r"\bwith(out)? `(\w+)=(.*?)`", sentence)
    return tuple((name, "default" if out else value) for out, name, value in found)


def _edited(check: Check, edit: Callable[[ast.AST], None]) -> Check:
    tree = ast.parse(check.source)
    before = ast.unparse(tree)
    for node in ast.walk(tree):
        edit(node)
    if (after := ast.unparse(tree)) == before:
        raise Unchecked("the checker found no place to make the change")
    return replace(check, source=after)


def _rekey(node: ast.AST, function: str, dropped: tuple[str, ...], added: list[ast.keyword]) -> None:
    if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == function:
        node.keywords = [*(each for each in node.keywords if each.arg not in dropped), *added]


def _unset(node: ast.AST, name: str) -> None:
    if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).endswith(f"environ[{name!r}]"):
        node.targets = [ast.Name("_")]
