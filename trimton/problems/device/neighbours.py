"""Launches that differ from the failing one in one thing. One that passes, before and after, is the explanation."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from trimton.probe.reports import BadOperation
from trimton.problems.device.buffers import Buffer, arguments, buffer_behind, buffers
from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.program import Program

MOST_PADDING_BYTES = 1 << 20  # further off, more room is no explanation


@dataclass(frozen=True)
class Neighbour:
    change: str  # completes "It passes when ..."
    patches: Callable[[Program], list[Patch]]

    def of(self, program: Program) -> Program | None:
        """None once what it changes is gone."""
        patches = self.patches(program)
        changed = program.edited([Edit(tuple(patches), self.change, drops_orphans=False)]) if patches else None
        return changed if changed and changed.text != program.text else None


def near_fault(program: Program, faults: Sequence[BadOperation]) -> Iterator[Neighbour]:
    """Those that say most first."""
    if faults[0].operation == "multiple_of":
        yield from (_aligned(name) for name, given in arguments(program).items() if isinstance(given, ast.Subscript))
    recorded = [buffer for buffer in buffers(program) if buffer.recording]
    yield from (filled(each, "zeros") for each in sorted(recorded, key=lambda buffer: "int" not in buffer.dtype))
    yield from _rescaled(program, lambda value: (value - 1, value // 2, value + 1))
    if faults[0].operation == "loop":
        yield from _rescaled(program, lambda _value: (2,))
    yield from _padded(program, faults)


def near_difference(program: Program) -> Iterator[Neighbour]:
    return _rescaled(program, lambda value: (value // 2, 1, 2 * value))


def _aligned(parameter: str) -> Neighbour:
    def patches(program: Program) -> list[Patch]:
        view = arguments(program).get(parameter)
        return [program.patch(view, program.source(view.value))] if isinstance(view, ast.Subscript) else []

    return Neighbour(f"`{parameter}` starts at the start of its buffer", patches)


def filled(original: Buffer, factory: str) -> Neighbour:
    def patches(program: Program) -> list[Patch]:
        found = (buffer for buffer in buffers(program) if buffer.name == original.name)
        return [program.patch(buffer.value, buffer.made_by(factory, buffer.size)) for buffer in found]

    return Neighbour(f"`{original.name}` holds {factory}", patches)


def _rescaled(program: Program, others: Callable[[int], tuple[int, ...]]) -> Iterator[Neighbour]:
    """Equal arguments change together, as the strides of an input and of its output would."""
    constant = {arg.arg for arg in program.entry.args.args if arg.annotation} if program.entry else set()
    alike = defaultdict(list)
    for name, given in arguments(program).items():
        if isinstance(given, ast.Constant) and type(given.value) is int and given.value > 1 and name not in constant:
            alike[given.value].append(name)
    for value, names in sorted(alike.items(), reverse=True):
        yield from (_with_scalars(names, other) for other in dict.fromkeys(others(value)))


def _with_scalars(names: list[str], value: int) -> Neighbour:
    def patches(program: Program) -> list[Patch]:
        return [program.patch(given, str(value)) for name, given in arguments(program).items() if name in names]

    return Neighbour(f"{' or '.join(f'`{name}`' for name in names)} is {value}", patches)


def _padded(program: Program, faults: Sequence[BadOperation]) -> Iterator[Neighbour]:
    sizes: dict[str, int] = {}
    for fault in faults:
        if (held := fault.buffer_bytes) and (buffer := buffer_behind(program, fault.subject)):
            needed = fault.offsets[-1] + fault.width
            if held < needed <= held + MOST_PADDING_BYTES:
                sizes[buffer.name] = max(sizes.get(buffer.name, 0), -(-needed * buffer.size // held))

    def patches(program: Program) -> list[Patch]:
        return [program.patch(b.count, str(sizes[b.name])) for b in buffers(program) if b.name in sizes]

    if sizes:
        yield Neighbour(" and ".join(f"`{name}` has {size} elements" for name, size in sizes.items()), patches)
