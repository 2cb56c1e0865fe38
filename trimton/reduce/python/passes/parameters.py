"""Dropping and merging parameters."""

import ast
from collections.abc import Iterator

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import bind, defaults, loads, writes
from trimton.reduce.python.tidy import direct_calls
from trimton.reduce.python.types import Constant, Tensor, Type


def drop_unused_parameters(program: Program) -> Iterator[Edit]:
    calls = direct_calls(program.tree)
    for function in (node for node in program.tree.body if isinstance(node, ast.FunctionDef)):
        bindings = [bind(function, call) for call in calls.get(function.name, ())]
        for parameter in function.args.args if bindings and None not in bindings else ():
            if (function.name, parameter.arg) in program.survey.unused:
                arguments = [binding[parameter.arg] for binding in bindings if binding and parameter.arg in binding]
                declaration = program.without(parameter, defaults(function).get(parameter.arg))
                yield Edit((declaration, *map(program.without, arguments)), (function.name, parameter.arg))


def merge_parameters(program: Program) -> Iterator[Edit]:
    """Uses the first parameter of a type for the later ones, and then the first of any type that may do."""
    if not (kernel := program.entry):
        return
    assigned = writes(kernel)
    types = {arg.arg: program.type_of(arg, kernel) for arg in kernel.args.args if arg.arg not in assigned}
    for alike in (_same, _same_sort):
        for name, found in reversed(types.items()):
            first = next((other for other in types if other != name and alike(types[other], found)), None)
            if first and (alike is _same_sort or list(types).index(first) < list(types).index(name)):
                yield Edit(tuple(program.patch(use, first) for use in loads(kernel, name)), (name, first))


def _same(one: Type | None, other: Type | None) -> bool:
    return one is not None and one == other and not isinstance(one, Constant)


def _same_sort(one: Type | None, other: Type | None) -> bool:
    return isinstance(one, Tensor) and isinstance(other, Tensor) and one != other and one.pointer == other.pointer


def unpack_tuples(program: Program) -> Iterator[Edit]:
    """A tuple that is only ever indexed by numbers gives way to the items that are used."""
    kernel, launch = program.entry, program.launch
    for parameter, argument in zip(kernel.args.args, launch.args, strict=False) if kernel and launch else ():
        uses = [site.parent for site in program.sites if getattr(site.node, "id", None) == parameter.arg]
        indexed = {
            use: at for use in uses if isinstance(use, ast.Subscript) and (at := _index(use, argument)) is not None
        }
        if isinstance(argument, ast.Tuple) and uses and len(indexed) == len(uses):
            used = sorted(set(indexed.values()))
            names = {at: program.unused_name(parameter.arg.removesuffix("s"), idea=(parameter, at)) for at in used}
            items = ", ".join(program.source(argument.elts[at]) for at in used)
            lists = (program.patch(parameter, ", ".join(names.values())), Patch(*program.span(argument), items))
            yield Edit((*lists, *(program.patch(use, names[at]) for use, at in indexed.items())), parameter.arg)


def _index(use: ast.Subscript, items: ast.expr) -> int | None:
    match use.slice:
        case ast.Constant(int(position)) if position < len(getattr(items, "elts", ())):
            return position
    return None


def order_parameters(program: Program) -> Iterator[Edit]:
    """Pointers and descriptors, then scalars, then constants, as is the custom."""
    kernel, launch = program.entry, program.launch
    if kernel and launch and not kernel.args.defaults and len(kernel.args.args) == len(launch.args):
        pairs: list[tuple[ast.arg, ast.expr]] = list(zip(kernel.args.args, launch.args, strict=True))
        ordered = sorted(pairs, key=lambda pair: _rank(program.type_of(pair[0], kernel)))
        moves = zip(pairs, ordered, strict=True)
        yield Edit(tuple(program.patch(old[i], program.source(new[i])) for old, new in moves for i in (0, 1)), None)


def _rank(found: Type | None) -> int:
    return 2 if isinstance(found, Constant) else int(isinstance(found, Tensor) and not found.pointer)


def drop_annotations(program: Program) -> Iterator[Edit]:
    """And the options of `jit`."""
    for function in (node for node in ast.walk(program.tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)):
        for decorator in function.decorator_list:
            if isinstance(decorator, ast.Call) and program.source(decorator.func).endswith("jit"):
                yield program.replacing(decorator, program.source(decorator.func), function.name)
        for parameter in function.args.args if isinstance(function, ast.FunctionDef) else ():
            if parameter.annotation and not isinstance(program.type_of(parameter, program.entry), Constant):
                yield program.replacing(parameter, parameter.arg, (function.name, parameter.arg))
