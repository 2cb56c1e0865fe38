"""Replacing a value by a cheaper one of the same type. All that only the old one needed goes with it."""

import ast
from collections.abc import Iterator

from trimton.reduce.edit import Edit
from trimton.reduce.python.program import Program, Site
from trimton.reduce.python.substitutes import Scope, Substitutes, Value, substitutes_by_site
from trimton.reduce.python.syntax import assigned_name, called_name, needs_axes
from trimton.reduce.python.types import Constant, Tensor, Type

EARLIER_VALUES = 2  # more are rarely different enough to pay for their trials


def cut_values(program: Program) -> Iterator[Edit]:
    """The big cuts: a whole right-hand side becomes zeros or, where those would be folded away, a load."""
    substitutes_of = substitutes_by_site(program)
    for site, function, found in program.typed_sites():
        if isinstance(site.parent, ast.Assign) and isinstance(found, Tensor):
            substitutes = substitutes_of[function]
            for value in filter(None, _fresh_values(found, substitutes, substitutes.scope(site.statement))):
                yield value.in_place_of(site, program)


def replace_values(program: Program) -> Iterator[Edit]:
    substitutes_of = substitutes_by_site(program)
    for site, function, found in program.typed_sites():
        if isinstance(found, Constant) or isinstance(site.parent, ast.Expr) or _is_receiver(site):
            continue
        substitutes = substitutes_of[function]
        scope = substitutes.scope(site.statement)
        values = [*_literals(site, found), *_earlier(site, found, scope)]
        if _describes_memory(site):
            values = [Value("16")]  # 0 would compile too, and describe no tensor at all
        elif isinstance(found, Tensor):
            values += filter(
                None, (*_stand_ins(site, found, substitutes, scope), *_fresh_values(found, substitutes, scope))
            )
        for value in dict.fromkeys(values):
            yield value.in_place_of(site, program)


def update_in_place(program: Program) -> Iterator[Edit]:
    """A variable that is set again, as one carried round a loop, is only added to."""
    substitutes_of = substitutes_by_site(program)
    for statement, function in program.open_statements:
        if function and (name := assigned_name(statement)) and name in substitutes_of[function].scope(statement):
            yield program.replacing(statement, f"{name} += 1", name)


def _describes_memory(site: Site) -> bool:
    makers = (called_name(node) for node in ast.walk(site.statement))
    return isinstance(site.parent, ast.List | ast.Tuple) and "make_tensor_descriptor" in makers


def _is_receiver(site: Site) -> bool:
    return isinstance(site.parent, ast.Attribute) and site.parent.attr in ("dtype", "type", "shape", "element_ty")


def _fresh_values(wanted: Tensor, substitutes: Substitutes, scope: Scope) -> Iterator[Value | None]:
    if wanted.pointer:
        yield substitutes.pointers(wanted, scope)
    elif not wanted.shape:
        yield substitutes.zeros(wanted)
        yield substitutes.scalar(wanted, scope)
    else:
        yield substitutes.arange(wanted) if wanted.dtype == "tl.int32" else None
        yield substitutes.zeros(wanted)
        yield substitutes.load(wanted, scope)


def _literals(site: Site, found: Type) -> Iterator[Value]:
    """Where a scalar is broadcast, it does for a tensor."""
    broadcasts = isinstance(site.parent, ast.BinOp | ast.Compare | ast.AugAssign) or any(
        word in called_name(site.parent) for word in ("store", "where", "atomic", "imum")
    )
    if broadcasts and isinstance(found, Tensor) and not found.pointer:
        yield Value("True" if found.is_mask else "1")


def _earlier(site: Site, found: Type, scope: Scope) -> Iterator[Value]:
    """Of the same type or, failing that, the same shape: arithmetic and stores convert by themselves."""
    names = [name for name, other in scope.items() if other == found]
    if isinstance(found, Tensor) and not found.pointer:
        like = (name for name, other in scope.items() if isinstance(other, Tensor) and not other.pointer)
        names += [name for name in like if name not in names and getattr(scope[name], "shape", None) == found.shape]
    if isinstance(site.node, ast.Name) and site.node.id in names:
        names = names[: names.index(site.node.id)]
    return map(Value, names[:EARLIER_VALUES])


def _stand_ins(site: Site, found: Tensor, substitutes: Substitutes, scope: Scope) -> Iterator[Value | None]:
    """Of another type, or unlike anything at hand, yet often as good."""
    if found.pointer:
        yield substitutes.scalar(Tensor(found.dtype, pointer=True), scope)
        if not found.shape and not isinstance(site.node, ast.Name):
            yield substitutes.new_parameter(found)
    elif found.shape:
        yield substitutes.arange(found)
        yield None if needs_axes(site.parent) else substitutes.load(Tensor(found.dtype), scope)
        if len(found.shape) > 1 and called_name(site.node) == "load":
            yield substitutes.load(found, scope, contiguous=True)
            yield substitutes.reshaped_load(found, scope)
        elif found.is_mask and (tile := substitutes.reshaped_load(Tensor("tl.float32", found.shape), scope)):
            yield Value(f"{tile.source} > 0", tile.patches)
    else:
        yield substitutes.scalar(Tensor("tl.int32"), scope) if found.is_mask else None
        yield substitutes.load(found, scope)
