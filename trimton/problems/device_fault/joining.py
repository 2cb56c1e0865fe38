"""Joins the program that writes a bad value and the one that faults on it into one script."""

import ast
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from trimton.model.trial import TWO_LAUNCHES_DATA
from trimton.probe.detections import LoadedValue, Producer
from trimton.problems.device.buffers import buffer_behind
from trimton.problems.device.isolated import DATA_FILE, LOADER, Isolated
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import called_name, defined_names


def joined(producer: Producer, consumer: Isolated, loaded: LoadedValue) -> Iterator[Isolated]:
    """The second launch gets the value from the first alone. The rest of that buffer is as recorded, or else zeros."""
    first = _apart(Isolated.read(producer.isolated, consumer.target), consumer)
    written, read = buffer_behind(first.start, producer.subject), buffer_behind(consumer.start, loaded.subject)
    if not (written and read and read.recording):
        return
    is_shared = (written.size, written.dtype, producer.element) == (read.size, read.dtype, loaded.element)
    others = {at: value for at, value in zip(*consumer.data[read.recording], strict=True) if value != loaded.value}
    own = dict(zip(*first.data[written.recording], strict=True)) if is_shared and written.recording else {}
    for contents in (others | own, own) if others else (own,):
        zeros = read.made_by("zeros", read.size)
        definition = f"{read.name} = {f'{LOADER}({read.recording!r}, {zeros})' if contents else zeros}"
        *before, launch = _statements(first.start, written.name, read.name if is_shared else None)
        after = [each for each in consumer.start.tree.body if read.name not in defined_names(each)]
        # In place of the operators or launches that carried it there.
        carried = [] if is_shared else [f"{read.name}[{loaded.element}] = {written.name}[{producer.element}]"]
        *definitions, last = after
        ordered = sorted([*before, *definitions], key=_rank)
        lines = [
            *dict.fromkeys(map(ast.unparse, ordered)),
            definition,
            ast.unparse(launch),
            *carried,
            ast.unparse(last),
        ]
        text = "\n".join(lines).replace(repr(DATA_FILE), repr(TWO_LAUNCHES_DATA))
        data = {**first.data, **consumer.data, read.recording: [list(contents), list(contents.values())]}
        yield Isolated(Program.parse(text, captured=True), data, consumer.target, TWO_LAUNCHES_DATA)


def _statements(first: Program, written: str, shared: str | None) -> list[ast.stmt]:
    if not shared:
        return first.tree.body
    kept = [each for each in ast.parse(first.text).body if written not in defined_names(each)]
    return _renamed(ast.Module(kept, []), {written: shared}).body


def _rank(statement: ast.stmt) -> int:
    """Switches and imports, then definitions in their order, then buffers."""
    if isinstance(statement, ast.Import | ast.ImportFrom) or ast.unparse(statement).startswith("os.environ["):
        return 0
    return 2 if any(name.rstrip("_").endswith("_data") for name in defined_names(statement)) else 1


def _apart(first: Isolated, second: Isolated) -> Isolated:
    """With none of the second's global names or recordings. Even the same kernel runs as another program in each."""
    taken = {name for node in ast.walk(second.start.tree) for name in _names(node)}
    taken |= {name for node in ast.walk(first.start.tree) for name in _names(node)} | {*first.data, *second.data}

    def fresh(name: str) -> str:
        return next(new for count in itertools.count(1) if (new := name + "_" * count) not in taken)

    names = {name: fresh(name) for name in _globals(first.start) & _globals(second.start)}
    keys = {key: fresh(key) if key in second.data else key for key in first.data}
    tree = _renamed(ast.parse(first.start.text), names)
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and called_name(call) == LOADER:
            call.args[0] = ast.Constant(keys[ast.literal_eval(call.args[0])])
    data: Mapping[str, Any] = {keys[key]: values for key, values in first.data.items()}
    return replace(first, start=Program.parse(ast.unparse(tree), captured=True), data=data)


def _globals(program: Program) -> set[str]:
    own = (each for each in program.tree.body if not isinstance(each, ast.Import | ast.ImportFrom))
    return {name for statement in own for name in defined_names(statement)} - {LOADER}


def _field(node: ast.AST) -> str | None:
    kinds = {ast.Name: "id", ast.arg: "arg", ast.FunctionDef: "name", ast.ClassDef: "name"}
    return kinds.get(type(node))


def _names(node: ast.AST) -> list[str]:
    return [getattr(node, field)] if (field := _field(node)) else []


def _renamed(tree: ast.Module, names: Mapping[str, str]) -> ast.Module:
    for node in ast.walk(tree):
        if (field := _field(node)) and (new := names.get(getattr(node, field))):
            setattr(node, field, new)
    return tree
