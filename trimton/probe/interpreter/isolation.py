"""One program of a launch as a standalone script, with only the data that it reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import torch

from ..capture.definitions import Definitions
from ..capture.launch import to_script
from ..reports import IsolatedProgram
from ..watch import watch
from .arguments import Arguments, Program, Storage
from .buffers import Buffer, distinct

MOST_VALUES = 100_000  # of one buffer
DATA_FILE = "inputs.json"
BUFFER_SUFFIX = "_data"
_LOADER = f"""\
def recorded(name, tensor):
    places, values = json.load(open({DATA_FILE!r}))[name]
    tensor[places] = torch.tensor(values, dtype=tensor.dtype, device='cuda')
    return tensor"""


class Used(Protocol):
    name: str
    storage: Storage
    inputs: list[Any]  # the elements that were read


def isolate(arguments: Arguments, program: Program, buffers: Sequence[Used]) -> IsolatedProgram:
    """`buffers` are as running that program alone has left them."""
    definitions = _WithBuffers(arguments, buffers)
    script = to_script(arguments.launch, watch.request.unrelated_variables, definitions)
    return IsolatedProgram(script, definitions.data, program, arguments.grid)


class _WithBuffers(Definitions):
    def __init__(self, arguments: Arguments, buffers: Sequence[Used]) -> None:
        super().__init__()
        self.data: dict[str, Any] = {}
        self._given = arguments
        self._buffers = buffers
        self._defined: set[str] = set()

    def tensor(self, tensor: Any) -> str:
        number, offset = self._given.locate(tensor)
        buffer = self._buffers[number]
        name = buffer.name + BUFFER_SUFFIX
        if name not in self._defined:
            self._defined.add(name)
            contents = self._contents(buffer)
            self.functions.append(f"{name} = {contents}")
        retyped = "" if tensor.dtype == buffer.storage.dtype else f".view({self.source(tensor.dtype)})"
        return name + retyped + (f"[{offset // tensor.element_size()}:]" if offset else "")

    def _descriptor(self, descriptor: Any) -> str:
        return f"{self.reference(type(descriptor))}({self._fields(descriptor)})"

    def _contents(self, buffer: Used) -> str:
        zeros = self._empty([buffer.storage.size], buffer.storage.dtype).replace(".empty(", ".zeros(")
        elements = distinct(buffer.inputs)[:MOST_VALUES]
        if not len(elements):
            return zeros
        with torch._C.DisableTorchFunction():
            values = Buffer(buffer.storage).values(elements).tolist()
        if not self.data:
            self.imports.add("import json")
            self.functions.append(_LOADER)
        self.data[buffer.name] = [elements.tolist(), values]
        return f"recorded({buffer.name!r}, {zeros})"
