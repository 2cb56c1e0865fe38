"""A print keeps a value alive as a store does, and needs neither an address nor a tensor to write to."""

import ast
import math
from collections.abc import Iterator

from trimton.reduce.edit import Edit
from trimton.reduce.python.program import Program
from trimton.reduce.python.substitutes import substitutes_by_site
from trimton.reduce.python.syntax import called_name, head, operands, own_expressions
from trimton.reduce.python.types import Tensor

# Each element becomes a call of its own, so a larger print is slow to compile, and floods whoever runs it.
MOST_PRINTED = 4096


def printing(source: str) -> str:
    return f"print('', {source})"


def is_print(statement: ast.AST) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("print"), [ast.Constant(""), _])):
            return True
    return False


def is_printable(found: Tensor) -> bool:
    return math.prod(found.shape) <= MOST_PRINTED


def most_printed(program: Program) -> int:
    """Elements, in its largest print. An edit far from a print can make that larger, which only new types show."""
    prints = ((statement, function) for statement, function in program.open_statements if is_print(statement))
    printed = (program.type_of(operands(own_expressions(each)[0])[1], function) for each, function in prints)
    return max((math.prod(found.shape) for found in printed if isinstance(found, Tensor)), default=0)


def print_values(program: Program) -> Iterator[Edit]:
    """In place of a store, what it stores or else its address. In place of a branch, its condition."""
    for statement, function in program.open_statements:
        if function and isinstance(statement, ast.Expr | ast.If) and not is_print(statement):
            root = own_expressions(statement)[0]
            for node in operands(root)[1::-1] if isinstance(statement, ast.Expr) else [root]:
                found = program.type_of(node, function)
                if isinstance(found, Tensor) and is_printable(found) and not _is_parameter(node, found, statement):
                    yield program.replacing(statement, printing(program.source(node)), (head(statement), found.pointer))


def print_converted_values(program: Program) -> Iterator[Edit]:
    """A store converts its value to the pointer's dtype, and that may be what fails."""
    for statement, function in program.open_statements:
        match statement:
            case ast.Expr(ast.Call(args=[pointer, value, *_]) as call) if function and called_name(call) == "store":
                to, given = (program.type_of(node, function) for node in (pointer, value))
                if (
                    isinstance(to, Tensor)
                    and isinstance(given, Tensor)
                    and to.dtype != given.dtype
                    and is_printable(given)
                ):
                    yield program.replacing(statement, printing(f"({program.source(value)}).to({to.dtype})"), to.dtype)


def _is_parameter(node: ast.expr, found: Tensor, statement: ast.stmt) -> bool:
    """A plain pointer beside a computed value is only where that goes."""
    stored = operands(own_expressions(statement)[0])[1:2]
    is_plain = found.pointer and not found.shape and isinstance(node, ast.Name)
    return is_plain and not all(isinstance(each, ast.Constant) for each in stored)


def store_instead_of_loading(program: Program) -> Iterator[Edit]:
    """Where only the address matters, one store does for a load and all that keeps its value alive."""
    for site, function, found in program.typed_sites():
        is_loaded = isinstance(found, Tensor) and found.pointer and called_name(site.parent) == "load"
        if is_loaded and isinstance(site.statement, ast.Expr):
            language = substitutes_by_site(program)[function].language
            yield program.replacing(site.statement, f"{language}.store({program.source(site.node)}, 1)", None)
