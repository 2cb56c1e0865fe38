"""Values as Python expressions."""

from __future__ import annotations

import ast
import builtins
import dataclasses
import enum
import math
import sys
import types
from typing import Any

import torch
import triton.language as tl

POINTER_ALIGNMENT = 16

# Under the names that Triton's own tests use, and in the order in which an object is looked for.
MODULE_IMPORTS = {
    "triton.language": ("tl", "import triton.language as tl"),
    "triton": ("triton", "import triton"),
    "torch": ("torch", "import torch"),
    "triton.experimental.gluon.language": ("gl", "from triton.experimental.gluon import language as gl"),
    "triton.experimental.gluon": ("gluon", "from triton.experimental import gluon"),
}


class Unwritable(Exception):
    pass


class Literals:
    """Collects the imports that the expressions need."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self._taken = {alias for alias, _ in MODULE_IMPORTS.values()} | set(dir(builtins))
        self._imported: dict[tuple[str, str], str] = {}

    def _claim(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _import(self, package: str, name: str) -> str:
        if (package, name) not in self._imported:
            alias = self._imported[package, name] = self._claim(name)
            statement = f"from {package} import {name}" if package else f"import {name}"
            self.imports.add(statement if alias == name else f"{statement} as {alias}")
        return self._imported[package, name]

    def source(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, str, bytes):
            return repr(value)
        if isinstance(value, tl.constexpr):
            return self.source(value.value)
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else f'float("{value}")'
        if type(value) in (tuple, list, torch.Size) or type(value) is getattr(tl, "tuple", None):
            return self._sequence(value)
        if type(value) in (set, frozenset):
            return f"{type(value).__name__}([{', '.join(sorted(map(self.source, value)))}])"
        if type(value) is dict:
            return "{" + ", ".join(f"{self.source(key)}: {self.source(item)}" for key, item in value.items()) + "}"
        if isinstance(value, torch.dtype):
            return f"{self.module(torch)}.{str(value).removeprefix('torch.')}"
        if isinstance(value, tl.dtype):
            return self._dtype(value)
        return self._object(value)

    def marked(self, value: Any) -> str:
        """Keeps `tl.constexpr`, for where no annotation says so."""
        source = self.source(value)
        return f"{self.module(tl)}.constexpr({source})" if isinstance(value, tl.constexpr) else source

    def _sequence(self, values: Any) -> str:
        items = ", ".join(map(self.marked, values))
        return f"[{items}]" if isinstance(values, list) else f"({items}{',' if len(values) == 1 else ''})"

    def _dtype(self, dtype: Any) -> str:
        if isinstance(dtype, tl.pointer_type):
            return f"{self.module(tl)}.pointer_type({self.source(dtype.element_ty)})"
        for name, candidate in vars(tl).items():
            if type(candidate) is type(dtype) is tl.dtype and candidate.name == dtype.name:
                return f"{self.module(tl)}.{name}"
        raise Unwritable(str(dtype))

    def _object(self, value: Any) -> str:
        if isinstance(value, torch.Tensor):
            return self.tensor(value)
        if isinstance(value, types.ModuleType):
            return self.module(value)
        if is_from_toolchain(type(value)) and not isinstance(value, type):
            if type(value).__name__ == "MockTensor":  # a warm-up's, which gave only the dtype
                return self._empty([1], value.dtype)
            if type(value).__name__ == "TensorWrapper":
                return f"{self.module(sys.modules['triton'])}.reinterpret({self._arguments(value.base, value.dtype)})"
            if type(value).__name__ == "TensorDescriptor" and hasattr(value, "base"):
                return self._descriptor(value)
            if isinstance(value, enum.Enum) or hasattr(type(value), "__members__"):
                return f"{self.reference(type(value))}.{value.name}"
            if dataclasses.is_dataclass(value):
                return f"{self.reference(type(value))}({self._fields(value)})"
        return self.other(value)

    def other(self, value: Any) -> str:
        raise Unwritable(f"a value of type {type(value).__name__}")

    def tensor(self, tensor: Any) -> str:
        """A tensor as the compiler sees it: by dtype, alignment and, on AMD, the size of its storage."""
        with torch._C.DisableTorchFunction():
            offset = tensor.data_ptr() % POINTER_ALIGNMENT // tensor.element_size()
            stored = tensor.untyped_storage().nbytes() // tensor.element_size()
        if offset or not tensor.is_contiguous() or stored != tensor.numel() or not tensor.dim():
            return self._empty([stored], tensor.dtype) + (f"[{offset}:]" if offset else "")
        return self._empty(tensor.shape, tensor.dtype)

    def _empty(self, shape: Any, dtype: Any) -> str:
        typed = "" if dtype == torch.float32 else f", dtype={self.source(dtype)}"
        return f'{self.module(torch)}.empty({self._arguments(*shape)}{typed}, device="cuda")'

    def _descriptor(self, descriptor: Any) -> str:
        tensor = self._empty(descriptor.shape, descriptor.base.dtype)
        name = self.reference(type(descriptor))
        if list(descriptor.strides) == list(torch.empty(list(descriptor.shape), device="meta").stride()):
            return f"{name}.from_tensor({tensor}, {self._fields(descriptor, skip=('base', 'shape', 'strides'))})"
        return f"{name}({self._fields(descriptor)})"

    def _fields(self, value: Any, skip: tuple[str, ...] = ()) -> str:
        arguments = []
        for field in dataclasses.fields(value):
            item = getattr(value, field.name)
            default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
            if field.init and field.name not in skip:
                if default is dataclasses.MISSING:
                    arguments.append(self.source(item))
                elif item != default:
                    arguments.append(f"{field.name}={self.source(item)}")
        return ", ".join(arguments)

    def _arguments(self, *values: Any) -> str:
        return ", ".join(map(self.source, values))

    def module(self, module: types.ModuleType) -> str:
        """An expression for a module of Triton, of torch or of the standard library."""
        name = module.__name__
        if name in MODULE_IMPORTS:
            alias, statement = MODULE_IMPORTS[name]
        elif name.startswith(gluon := "triton.experimental.gluon.language.") and _is_reachable(name, gluon):
            return f"{self.module(sys.modules[gluon[:-1]])}.{name.removeprefix(gluon)}"
        elif name == "triton.language.math":
            return f"{self.module(tl)}.math"
        elif is_from_toolchain(module):
            package, _, last = name.rpartition(".")
            return self._import(package, last)
        else:
            raise Unwritable(f"the module {name}")
        self.imports.add(statement)
        return alias

    def reference(self, value: Any) -> str:
        """An expression for a function or class of the toolchain, by its most public name."""
        name, home = getattr(value, "__name__", ""), getattr(value, "__module__", None) or ""
        packages = [home.rsplit(".", cut)[0] for cut in range(home.count("."), -1, -1)]
        for module in (*MODULE_IMPORTS, *packages):
            if getattr(sys.modules.get(module), name, None) is value:
                if module == "builtins":
                    return name
                if module in MODULE_IMPORTS or ".language" in module:
                    return f"{self.module(sys.modules[module])}.{name}"
                return self._import(module, name)
        raise Unwritable(f"{home}.{name}")


def _is_reachable(name: str, prefix: str) -> bool:
    return hasattr(sys.modules[prefix[:-1]], name.removeprefix(prefix).partition(".")[0])


def is_from_toolchain(value: Any) -> bool:
    """Whether it is there wherever the minimized script is run."""
    home = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None) or ""
    package = home.partition(".")[0]
    if home.startswith("torch._inductor"):  # its helpers differ from one torch to the next
        return False
    return package in ("triton", "torch") or (package in sys.stdlib_module_names and package != "__main__")


def constant_source(value: Any) -> str:
    """A compile-time value as a kernel could spell it."""
    if isinstance(value, types.ModuleType):
        raise Unwritable("a module")
    literals = Literals()
    source = literals.source(value)
    if any(" as " not in statement for statement in literals.imports):  # more than `tl` and `gl`
        raise Unwritable(source)
    return source if source.isalnum() else ast.unparse(ast.parse(source))
