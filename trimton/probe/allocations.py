"""Reads the buffers out of a module's text, once the compiler has given each its place."""

from __future__ import annotations

import functools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from .launches import SourceLine
from .memory_use import SHARED, TENSOR, Allocation

Places = list[tuple[str, int]]  # files and lines, innermost first

_OFFSETS = {
    SHARED: re.compile(r"allocation\.offset = (\d+)"),
    TENSOR: re.compile(r"tensor_memory_col_offset = (\d+)"),
}
_OPERATION = re.compile(r'\s*(?:(%[^=]+) = )?"?(\w+\.[\w.]+)"?(.*)')
_VALUE = re.compile(r"%[\w.$-]+")
_SUCCESSOR = re.compile(r"(\^bb\d+)(?:\(([^:]*) :)?")
_SHAPED = re.compile(r"(?:memdesc|tensor)<((?:\d+x)+)(!tt\.ptr|\w+)")
_LOCATION = re.compile(r' loc\((?:"[^"]*"|[^()"]|\((?:"[^"]*"|[^()"]|\([^()]*\))*\))*\)')
_SCRATCH = {
    "convert_layout": "change of layout",
    "reduce": "reduction",
    "scan": "scan",
    "gather": "gather",
    "histogram": "histogram",
    "call": "call of a function that is not inlined",
    "warp_specialize": "arguments of specialized warps",
}
_TENSOR_MEMORY_ROWS = 128


@dataclass(eq=False)
class _Buffer:
    name: str  # of its operation
    lines: list[str]
    offset: int
    first: int  # the lines between which it is live
    last: int
    users: list[str] = field(default_factory=list)  # the lines that use it or a view of it

    @property
    def is_scratch(self) -> bool:
        return not self.name.endswith("_alloc")

    @property
    def signature(self) -> str:
        return _LOCATION.sub("", self.lines[-1]).rpartition(" : ")[2]

    def is_used_by(self, pattern: str) -> bool:
        return any(re.search(pattern, line) for line in self.users)


def allocations(
    text: str, memory: str, measure: Callable[[str], int | None], locate: Callable[[Places], SourceLine | None]
) -> list[Allocation]:
    """`measure` gives the shared memory that a module needs. Only the compiler knows a size, with its padding."""
    aliases = dict(re.findall(r"(?m)^(#\w+) = (.*)$", text))
    header = _header(text)
    measure = functools.cache(measure)
    buffers = _buffers(_kernel_body(text), _OFFSETS[memory])
    sizes = {each: measure(_alone(each, header)) if memory == SHARED else _columns(each, aliases) for each in buffers}
    peak = _peak({each: size for each, size in sizes.items() if size})
    found = []
    for each, size in sizes.items():
        places = list(_places(each.lines[-1].rpartition(" loc(")[2], aliases))
        source, outermost = locate(places), locate(places[::-1])
        caller = outermost if outermost != source else None
        found.append(
            Allocation(_purpose(each), each.name, each.offset, size, *_shape(each), source, each in peak, caller)
        )
    return sorted(found, key=lambda each: (not each.at_peak, -(each.size or 0)))


def _kernel_body(text: str) -> list[str]:
    """A function that it calls has its buffers inside that of the call."""
    found = re.search(r"(?ms)^  tt\.func public [^\n]*\n(.*?)^  \}", text)
    return found[1].splitlines() if found else []


def _buffers(lines: list[str], offsets: re.Pattern[str]) -> list[_Buffer]:
    """Control flow is branches by now. A buffer is live from its allocation to the last use of any view of it."""
    buffers: list[_Buffer] = []
    views: dict[str, set[_Buffer]] = {}
    passed: defaultdict[tuple[str, int], set[_Buffer]] = defaultdict(set)  # by block and argument
    blocks: dict[str, int] = {}
    loops: list[tuple[int, int]] = []
    concurrent = (0, -1)  # the regions of specialized warps, which all run at once
    for at, line in enumerate(lines):
        if label := re.match(r"\s*(\^bb\d+)", line):
            blocks[label[1]] = at
            views.update({name: passed[label[1], index] for index, name in enumerate(_VALUE.findall(line))})
        elif operation := _OPERATION.match(line):
            results, name, rest = operation.groups("")
            end = _end_of(lines, at)
            concurrent = (at, end) if name.endswith(".warp_specialize") else concurrent
            first, last = concurrent if at <= concurrent[1] else (at, end)
            used = {each for value in _VALUE.findall(rest) for each in views.get(value, ())}
            for each in used:
                each.last = max(each.last, last)
                each.users.append(line)
            for block, values in _SUCCESSOR.findall(rest):
                loops += [(blocks[block], at)] if block in blocks and blocks[block] >= concurrent[1] else []
                for index, value in enumerate(_VALUE.findall(values)):
                    passed[block, index] |= views.get(value, set())
            viewed = used if ".memdesc_" in name or name == "arith.select" else set()
            if offset := offsets.search(line) or offsets.search(lines[end]):
                buffers.append(buffer := _Buffer(name, lines[at : end + 1], int(offset[1]), first, last))
                viewed = set() if buffer.is_scratch else {buffer}
            views.update(dict.fromkeys(_VALUE.findall(results), viewed))
    for start, end in loops:  # inner ones first
        for each in buffers:
            each.last = end if each.first < start <= each.last < end else each.last
    return buffers


def _end_of(lines: Sequence[str], start: int) -> int:
    """The last line of an operation, which has several if it has regions."""
    indent = " " * (len(lines[start]) - len(lines[start].lstrip()))
    if not lines[start].endswith("{") and ".warp_specialize" not in lines[start]:
        return start
    closing = (at for at in range(start + 1, len(lines)) if re.match(indent + r"\}.*[^{]$", lines[at]))
    return next(closing, start)


def _peak(sizes: dict[_Buffer, int]) -> list[_Buffer]:
    """The fullest moment. Two buffers that share an address are never live together, whatever their lines suggest."""

    def live_at(line: int) -> list[_Buffer]:
        kept: list[_Buffer] = []
        for each in sorted((each for each in sizes if each.first <= line <= each.last), key=lambda each: -sizes[each]):
            if all(each.offset + sizes[each] <= k.offset or k.offset + sizes[k] <= each.offset for k in kept):
                kept.append(each)
        return kept

    return max((live_at(each.first) for each in sizes), key=lambda live: sum(map(sizes.__getitem__, live)), default=[])


def _header(text: str) -> str:
    lines = re.findall(r"(?m)^(?:[#!](?!loc\d* )\w+ = .*|module .*)$", text)
    return re.sub(r'((?:ttg|triton_gpu)\.shared"? = )\d+', r"\g<1>0", "\n".join(lines))


def _alone(buffer: _Buffer, header: str) -> str:
    """A module with nothing but its operation, whose operands are arguments."""
    first, *rest = (_LOCATION.sub("", line) for line in buffer.lines)
    results, equals, operands = first.partition(" = ") if first.lstrip().startswith("%") else ("", "", first)
    numbers = iter(range(len(operands)))
    operands = re.sub(rf"{_VALUE.pattern}(?:#\d+)?", lambda _: f"%operand{next(numbers)}", operands)
    types = _split(buffer.signature.partition(" -> ")[0].removeprefix("(").removesuffix(")"))
    arguments = ", ".join(f"%operand{index}: {each}" for index, each in enumerate(types))
    results = f"%result{count[0] if (count := re.search(r':[0-9]+', results)) else ''}" if results else ""
    body = "\n".join([results + equals + re.sub(r"(allocation\.offset = )\d+", r"\g<1>0", operands), *rest])
    return f"{header}\ntt.func public @alone({arguments}) {{\n{body}\ntt.return\n}}\n}}\n"


def _split(types: str) -> Iterator[str]:
    depth = start = 0
    for at, character in enumerate(types + ","):
        depth += (character == "<") - (character == ">")
        if character == "," and not depth:
            yield from filter(None, [types[start:at].strip()])
            start = at + 1


def _shape(buffer: _Buffer) -> tuple[tuple[int, ...], str, int]:
    """With its dtype and its stages."""
    shapes = _SHAPED.findall(buffer.signature)
    if not shapes:
        return (), "", 1
    sizes, dtype = shapes[0 if buffer.is_scratch else -1]
    shape = tuple(map(int, sizes.split("x")[:-1]))
    is_staged = len(shape) > 1 and buffer.is_used_by(r"\.memdesc_(index|subview)")
    return shape[is_staged:], dtype.removeprefix("!tt."), shape[0] if is_staged else 1


def _columns(buffer: _Buffer, aliases: dict[str, str]) -> int | None:
    """Each is 32 bits in each row. The compiler's own total is rounded, so it cannot measure one buffer."""
    shape, dtype, stages = _shape(buffer)
    layout = re.sub(r"#\w+", lambda name: aliases.get(name[0], name[0]), buffer.signature.rpartition(" -> ")[2])
    if len(shape) != 2 or "tensor_memory_encoding" not in layout or not (bits := re.search(r"\d+", dtype)):
        return None
    stride = re.search(r"colStride = (\d+)", layout)
    width = 32 if "unpacked = true" in layout else int(bits[0]) * (int(stride[1]) if stride else 1)
    return stages * math.ceil(shape[0] / _TENSOR_MEMORY_ROWS) * math.ceil(shape[1] * width / 32)


def _purpose(buffer: _Buffer) -> str:
    if buffer.is_scratch:
        return _SCRATCH.get(buffer.name.partition(".")[2], "scratch space")
    if buffer.name.endswith("tmem_alloc"):
        return "accumulator or operand of a dot"
    if buffer.is_used_by(r"\.init_barrier"):
        return "barriers"
    if buffer.is_used_by(r"local_to_global|tma_reduce|tma_scatter"):
        return "store"
    if buffer.is_used_by(r"global_to_local|load_to_local|tma_gather") or _shape(buffer)[2] > 1:
        return "pipelined load"
    return "operand of a dot" if buffer.is_used_by(r"dot_op<|[._]dot|_mma") else "buffer"


def _places(location: str, aliases: dict[str, str]) -> Iterator[tuple[str, int]]:
    for file, line, alias in re.findall(r'"([^"]+)":(\d+):\d+|(#loc\d*)', location):
        yield from _places(aliases.get(alias, ""), aliases) if alias else [(file, int(line))]
