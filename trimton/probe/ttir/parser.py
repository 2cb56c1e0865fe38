"""Reads TTIR as Triton prints it: an operation a line."""

from __future__ import annotations

import collections
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

Location = tuple[str, int, int]  # file, line and column

_VALUE = re.compile(r"%[\w$.-]+(?:#\d+)?")
_BINDING = re.compile(r"(%[\w$.-]+) = (%[\w$.-]+(?:#\d+)?)")
_HEAD = re.compile(r'(?:(%[^=]*) = )?"?([\w.]+)"?(.*)')
_TYPE = re.compile(r"!tt\.tensordesc<.*?>+|(?:tensor<((?:\d+x)*))?(!tt\.ptr<)?(?<![\w.%-](?<!x))(i\d+|bf16|f\d+\w*)\b")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_ATTRIBUTES = re.compile(r"<?\{[^{}]*\}>?")
_INLINE_LOCATION = re.compile(r" loc\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_LOCATION_PART = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):(\d+)|(#loc\d*)')
_SUCCESSOR = re.compile(r"(\^\w+)(\([^)]*\))?")


class Unsupported(Exception):
    """The interpreter cannot say what this launch does."""


@dataclass(frozen=True)
class Type:
    shape: tuple[int, ...]
    element: str  # of a pointer, what it points to
    is_pointer: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_float(self) -> bool:
        return not self.is_pointer and "f" in self.element


DESCRIPTOR = Type((), "descriptor", is_pointer=True)


@dataclass(eq=False)
class Block:
    arguments: list[int] = field(default_factory=list)  # values are numbered through the whole module
    operations: list[Operation] = field(default_factory=list)


@dataclass(eq=False)
class Operation:
    name: str
    text: str  # after its name
    operands: list[int] = field(default_factory=list)
    results: list[int] = field(default_factory=list)
    types: list[Type] = field(default_factory=list)  # as written: mostly the first operand's, up to the result's
    regions: list[Block] = field(default_factory=list)
    successors: list[tuple[Block, list[int]]] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)  # innermost first

    def attribute(self, name: str) -> str | None:
        found = re.search(rf'\b{name} = (?:array<i\d+: ([^>]*)>|"([^"]*)"|([\w-]+))', self.text)
        return found[found.lastindex or 0] if found else None

    def number(self, name: str) -> int:
        return int(self.attribute(name) or 0)

    @property
    def keyword(self) -> str:
        """A predicate, an axis or a callee."""
        return re.split(r"[ ,(]", self.text.strip())[0]

    @property
    def message(self) -> str:
        quoted = _STRING.search(self.text)
        return _unescaped(quoted[0][1:-1]) if quoted else ""


@dataclass(eq=False)
class Function:
    blocks: list[Block]  # the entry first
    types: list[Type]  # of its parameters


def walk(blocks: list[Block]) -> Iterator[Operation]:
    for block in blocks:
        for operation in block.operations:
            yield operation
            yield from walk(operation.regions)


def parse(text: str) -> dict[str, Function]:
    """By name, the kernel first."""
    return _Parser(text).functions


class _Parser:
    def __init__(self, text: str) -> None:
        self._aliases = dict(re.findall(r"(?m)^(#loc\d*) = (.*)", text))
        self._lines = (line.strip() for line in text.splitlines() if line.strip() and not line.startswith("#"))
        self._numbers = itertools.count()
        self.functions: dict[str, Function] = {}
        for line in self._lines:
            if found := re.match(r'tt\.func (\w+) (@"[^"]*"|@[^(]*)(.*)', line):
                function = {found[2]: self._function(found[3])}
                self.functions = function | self.functions if found[1] == "public" else self.functions | function

    def _function(self, header: str) -> Function:
        self._scope: collections.ChainMap[str, int] = collections.ChainMap()
        self._labels: dict[str, Block] = collections.defaultdict(Block)
        self._ahead: dict[str, int] = {}  # used above the block that defines them
        bare = _bare(header).partition(") ->")[0]
        entry = Block([self._define(name) for name in _VALUE.findall(bare)])
        self._body(entry, is_function=True)
        return Function([entry, *self._labels.values()], _types(bare))

    def _define(self, name: str) -> int:
        self._scope[name] = self._ahead.pop(name) if name in self._ahead else next(self._numbers)
        return self._scope[name]

    def _use(self, name: str) -> int:
        return self._scope[name] if name in self._scope else self._ahead.setdefault(name, next(self._numbers))

    def _body(self, block: Block, is_function: bool = False) -> str:
        """Gives the line that closes it."""
        for line in self._lines:
            if line.startswith("}"):
                return line
            if not line.startswith("^"):
                block.operations.append(self._operation(line))
                continue
            if is_function:
                block = self._labels[re.split(r"[(:]", line)[0]]
            elif block.operations:
                raise Unsupported("it branches inside a region")
            block.arguments = [self._define(name) for name in _VALUE.findall(_bare(line))]
        raise Unsupported("its TTIR cannot be read")

    def _operation(self, line: str) -> Operation:
        if not (head := _HEAD.match(line)):
            raise Unsupported("its TTIR cannot be read")
        operation, bare = Operation(head[2], head[3]), _bare(head[3])
        bound = [name for name, _ in _BINDING.findall(bare)]
        operation.operands = [self._use(name) for name in _VALUE.findall(_BINDING.sub(r"\2", bare))]
        operation.successors = [
            (self._labels[label], [self._use(name) for name in _VALUE.findall(passed)])
            for label, passed in _SUCCESSOR.findall(bare)
        ]
        while line.endswith("{"):
            self._scope = self._scope.new_child()
            operation.regions.append(region := Block([self._define(name) for name in bound]))
            line, bound = self._body(region), []
            self._scope = self._scope.parents
        operation.types = _types(_bare(line) if line.startswith("})") else bare)
        operation.locations = list(self._locations(line.rpartition(" loc(")[2] if " loc(" in line else ""))
        for name, count in re.findall(r"(%[\w$.-]+)(?::(\d+))?", head[1] or ""):
            names = [f"{name}#{index}" for index in range(int(count))] if count else [name]
            operation.results += map(self._define, names)
        return operation

    def _locations(self, text: str) -> Iterator[Location]:
        for file, line, column, alias in _LOCATION_PART.findall(text):
            if alias:
                yield from self._locations(self._aliases.get(alias, ""))
            else:
                yield _unescaped(file), int(line), int(column)


def _bare(text: str) -> str:
    """With only values, keywords and types left."""
    text = _INLINE_LOCATION.sub("", _STRING.sub('""', text)).partition("//")[0]
    return _ATTRIBUTES.sub("", text)


def _types(bare: str) -> list[Type]:
    return [
        Type(tuple(map(int, shape.split("x")[:-1])), element, bool(pointer)) if element else DESCRIPTOR
        for shape, pointer, element in _TYPE.findall(_VALUE.sub("", bare))
    ]


def _unescaped(text: str) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        return bytes.fromhex(escape[1].decode()) if escape[1] else escape[2]

    return re.sub(rb"\\(?:([0-9A-F]{2})|(.))", byte, text.encode()).decode(errors="replace")
