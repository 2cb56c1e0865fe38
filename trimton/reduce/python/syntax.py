"""Questions about Python syntax that many passes ask."""

import ast
from collections.abc import Iterator

Block = list[ast.stmt]
Assignment = ast.Assign | ast.AugAssign | ast.AnnAssign

_ALONG_AXES = ("sum", "max", "min", "reduce", "cumsum", "cumprod", "associative_scan", "histogram", "trans")


def reads(node: ast.AST) -> set[str]:
    names = {name.id for name in loads(node)}
    for inner in (node,) if isinstance(node, ast.expr | Assignment) else ast.walk(node):
        if isinstance(inner, ast.AugAssign) and isinstance(inner.target, ast.Name):
            names.add(inner.target.id)
    return names


def loads(node: ast.AST, name: str | None = None) -> list[ast.Name]:
    found = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Load))
    return [inner for inner in found if name in (None, inner.id)]


def writes(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store)}


def targets(statement: Assignment) -> list[ast.expr]:
    return statement.targets if isinstance(statement, ast.Assign) else [statement.target]


def assigned_name(statement: ast.stmt) -> str | None:
    """The one variable that an assignment sets."""
    if isinstance(statement, Assignment) and statement.value:
        match targets(statement):
            case [ast.Name(id=name)]:
                return name
    return None


def defined_names(statement: ast.stmt) -> set[str]:
    """What a top-level statement binds, if binding is all that it does."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    name = assigned_name(statement)
    return {name} if name else set()


def child_blocks(node: ast.AST) -> Iterator[Block]:
    for field in ("body", "orelse", "finalbody"):
        if isinstance(block := getattr(node, field, None), list) and block:
            yield block
    for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield clause.body


def blocks(node: ast.AST) -> Iterator[Block]:
    """Every list of statements in it, outer ones first."""
    for block in child_blocks(node):
        yield block
        for statement in block:
            yield from blocks(statement)


def statements(node: ast.AST) -> Iterator[ast.stmt]:
    """In source order, a compound statement before its parts."""
    for block in child_blocks(node):
        for statement in block:
            yield statement
            yield from statements(statement)


def own_expressions(statement: ast.stmt) -> list[ast.expr]:
    """What the statement itself evaluates, without its targets, annotations or nested statements."""
    fields = (getattr(statement, field, None) for field in ("value", "test", "iter", "exc"))
    return [field for field in fields if isinstance(field, ast.expr)]


def operands(node: ast.expr) -> list[ast.expr]:
    """The values that an expression is made of. `x.to(t)` has `x` and `t`, and `tl.exp(x)` has `x`."""
    if isinstance(node, ast.Call):
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        receivers = [receiver] if receiver and not _is_language(receiver) else []
        return [*receivers, *node.args, *(keyword.value for keyword in node.keywords)]
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Attribute) and _is_language(node)):
        return []
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _is_language(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and node.id in ("tl", "gl", "torch", "triton")


def expressions(node: ast.expr, parent: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    """The expression and all that it is made of, outer ones first, each with its parent."""
    yield node, parent
    for operand in operands(node):
        yield from expressions(operand, node)


def called_name(node: ast.AST) -> str:
    """`load` for `tl.load(p)`, `desc.load(i)` and `load(p)`; empty for what is no call."""
    if not isinstance(node, ast.Call):
        return ""
    return getattr(node.func, "attr", None) or getattr(node.func, "id", "")


def needs_axes(node: ast.AST) -> bool:
    """Whether it works only on operands of the rank that they have."""
    name = called_name(node)
    return isinstance(node, ast.Subscript) or "dot" in name or name in _ALONG_AXES


def head(node: ast.AST) -> str:
    """Names a node by its outermost operation, which stays the same while its insides shrink."""
    if isinstance(node, Assignment):
        return ast.unparse(targets(node)[0])
    if isinstance(node, ast.Expr):
        return head(node.value)
    return called_name(node) or getattr(node, "id", "") or type(getattr(node, "op", node)).__name__


def is_kernel(node: ast.AST) -> bool:
    """Whether Triton compiles this function, as a launch's entry or as a helper."""
    if not isinstance(node, ast.FunctionDef):
        return False
    names = (getattr(decorator, "func", decorator) for decorator in node.decorator_list)
    return any(getattr(name, "attr", getattr(name, "id", "")) == "jit" for name in names)


def callee(call: ast.Call) -> str | None:
    """The function that `f(...)` calls, or that `f[grid](...)` launches."""
    function = call.func.value if isinstance(call.func, ast.Subscript) else call.func
    return function.id if isinstance(function, ast.Name) else None


def bind(function: ast.FunctionDef, call: ast.Call) -> dict[str, ast.expr | ast.keyword] | None:
    """The argument given for each parameter; None where stars hide that."""
    parameters = function.args
    starred = any(isinstance(arg, ast.Starred) for arg in call.args) or any(not kw.arg for kw in call.keywords)
    if starred or parameters.vararg or parameters.kwarg or parameters.posonlyargs or parameters.kwonlyargs:
        return None
    names = [parameter.arg for parameter in parameters.args]
    by_keyword = {keyword.arg: keyword for keyword in call.keywords if keyword.arg in names}
    return {**dict(zip(names, call.args, strict=False)), **by_keyword}


def defaults(function: ast.FunctionDef) -> dict[str, ast.expr]:
    parameters = reversed(function.args.args)
    return {arg.arg: value for arg, value in zip(parameters, reversed(function.args.defaults), strict=False)}
