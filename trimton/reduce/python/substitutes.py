"""Cheap expressions of a given type, made from what is at hand in a kernel."""

import ast
import math
from dataclasses import dataclass

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.naming import names_for
from trimton.reduce.python.program import Program, Site
from trimton.reduce.python.syntax import Assignment, child_blocks, head, targets
from trimton.reduce.python.types import Constant, Tensor, Type

Scope = dict[str, Type]

_TORCH_DTYPES = {
    "int1": "bool",
    "float8e4nv": "float8_e4m3fn",
    "float8e5": "float8_e5m2",
    "float8e4b8": "float8_e4m3fnuz",
    "float8e5b16": "float8_e5m2fnuz",
}
# Neither 1 nor a multiple of 16, on which Triton specialises.
_PLAIN_SCALARS = {"int32": "2", "int64": str(1 << 40), "float32": "1.0", "int1": "True"}


@dataclass(frozen=True)
class Value:
    source: str
    patches: tuple[Patch, ...] = ()  # that add the parameter which it needs

    def in_place_of(self, site: Site, program: Program) -> Edit:
        key = (head(site.statement), head(site.node), self.source)
        return Edit((*self.patches, program.patch(site.node, self.source)), key)


def torch_dtype(dtype: str) -> str:
    name = dtype.rpartition(".")[2]
    return f"torch.{_TORCH_DTYPES.get(name, name)}"


def empty_tensor(dtype: str) -> str:
    return f"torch.empty(1, {'' if dtype == 'torch.float32' else f'dtype={dtype}, '}device='cuda')"


class Substitutes:
    def __init__(self, program: Program, function: ast.FunctionDef) -> None:
        self._program = program
        self._function = function
        self.language = "gl" if "gluon" in ast.unparse(function.decorator_list[-1]) else "tl"
        self._parameters = [parameter.arg for parameter in function.args.args]
        self._scopes: dict[ast.stmt, list[tuple[str, Type | None]]] = {}
        self._lengths: dict[ast.stmt, int] = {}
        self._index(function.body, [(arg.arg, program.type_of(arg, function)) for arg in function.args.args])

    def scope(self, statement: ast.stmt) -> Scope:
        """The variables that it can read, earliest first."""
        bindings = dict(self._scopes[statement][: self._lengths[statement]])
        return {name: found for name, found in bindings.items() if found and not isinstance(found, Constant)}

    def zeros(self, wanted: Tensor) -> Value:
        if not wanted.shape:
            return Value("0" if wanted.is_integer else "True" if wanted.is_mask else "0.0")
        dtype = wanted.dtype.replace("tl.", f"{self.language}.")
        shape = list(wanted.shape) if len(wanted.shape) == 1 else wanted.shape
        return Value(f"{self.language}.zeros({shape}, {dtype}{_layout(wanted)})")

    def arange(self, wanted: Tensor) -> Value | None:
        if len(wanted.shape) != 1:
            return None
        return Value(f"{self.language}.arange(0, {wanted.shape[0]}{_layout(wanted)})")

    def pointers(self, wanted: Tensor, scope: Scope, contiguous: bool = False) -> Value | None:
        base = self.scalar(Tensor(wanted.dtype, pointer=True), scope)
        if not base or not wanted.shape:
            return base
        index = Tensor("tl.int32", wanted.shape, layout=wanted.layout)
        offsets = self.arange(index) or self.zeros(index)
        if contiguous and len(wanted.shape) > 1 and not wanted.layout:
            columns = Tensor("tl.int32", (*wanted.shape[:-1], 1))
            offsets = Value(f"{self.zeros(columns).source} + tl.arange(0, {wanted.shape[-1]})")
        return Value(f"{base.source} + {offsets.source}", base.patches)

    def load(self, wanted: Tensor, scope: Scope, contiguous: bool = False) -> Value | None:
        pointers = self.pointers(wanted, scope, contiguous)
        return pointers and Value(f"{self.language}.load({pointers.source})", pointers.patches)

    def reshaped_load(self, wanted: Tensor, scope: Scope) -> Value | None:
        """The shortest way to write a contiguous tile."""
        flat = None if wanted.layout else self.load(Tensor(wanted.dtype, (math.prod(wanted.shape),)), scope)
        return flat and Value(f"{flat.source}.reshape{wanted.shape}", flat.patches)

    def scalar(self, wanted: Tensor, scope: Scope) -> Value | None:
        """A parameter of that type, which is added if there is none."""
        name = next((name for name in self._parameters if scope.get(name) == wanted), None)
        return Value(name) if name else self.new_parameter(wanted)

    def new_parameter(self, wanted: Tensor) -> Value | None:
        program, dtype = self._program, wanted.dtype.rpartition(".")[2]
        argument = empty_tensor(torch_dtype(wanted.dtype)) if wanted.pointer else _PLAIN_SCALARS.get(dtype)
        if self._function is not program.entry or not program.launch or not argument:
            return None
        name = program.unused_name(*names_for(wanted, is_parameter=True), idea=wanted)
        header = f"def {self._function.name}("
        in_definition = program.text.index(header, program.span(self._function)[0]) + len(header)
        in_launch = program.span(program.launch.func)[1] + 1
        added = (Patch(in_definition, in_definition, f"{name}, "), Patch(in_launch, in_launch, f"{argument}, "))
        return Value(name, added)

    def _index(self, block: list[ast.stmt], bindings: list[tuple[str, Type | None]]) -> None:
        for statement in block:
            self._scopes[statement], self._lengths[statement] = bindings, len(bindings)
            for inner in child_blocks(statement):
                self._index(inner, list(bindings))
            if isinstance(statement, Assignment):
                names = (name for t in targets(statement) for name in ast.walk(t) if isinstance(name, ast.Name))
                bindings.extend((name.id, self._program.type_of(name, self._function)) for name in names)


def _layout(wanted: Tensor) -> str:
    return f", {wanted.layout}" if wanted.layout else ""


def substitutes_by_site(program: Program) -> dict[ast.FunctionDef, Substitutes]:
    return {kernel: Substitutes(program, kernel) for kernel in program.kernels}
