"""Runs a batch of programs in lockstep. Those that do not take a branch sit it out."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..interpreter.arguments import Program
from ..interpreter.findings import OUT_OF_TIME
from ..reports import BadOperation
from . import blocks, tracing
from .descriptors import Descriptor
from .elementwise import ABSORBING, function_of, undefined_lanes
from .findings import PADDING, STRAY, Fault, Findings, Stop, first_row
from .kernel import Kernel
from .lanes import CLEAR, UNKNOWN, Lanes, chosen, joined, marked, unknown
from .memory import Access, Memory
from .parser import Block, Function, Operation, Unsupported, walk

MOST_POLLS = 5000
ADDITIVE_MASK = -1e4
_WITHOUT_EFFECT = ("gpu.barrier", "ttg.barrier", "tt.print", "llvm.intr.assume")
_ENDS = ("scf.yield", "scf.condition", "tt.return", "tt.reduce.return", "tt.scan.return")


class Machine:
    def __init__(self, kernel: Kernel, memory: Memory, findings: Findings, grid: Program, deadline: float) -> None:
        self._kernel = kernel
        self._memory = memory
        self._findings = findings
        self._grid = grid
        self._deadline = deadline
        self._used = {value for each in kernel.operations for value in each.operands}
        self._values: dict[int, Any] = {}
        self._handlers: dict[str, Callable[..., Any]] = {
            **dict.fromkeys(blocks.PLAIN, self._plain),
            **dict.fromkeys(_WITHOUT_EFFECT, self._nothing),
            **{name: getattr(self, f"_{name.partition('.')[2]}") for name in _OWN},
            "tt.scan": self._reduce,
            "tt.atomic_cas": self._atomic_rmw,
        }

    def run(self, arguments: list[Any], programs: Any) -> None:
        self._findings.programs, self._findings.counters = programs, {}
        self._function(self._kernel.entry, arguments, np.ones(programs.shape[1], bool))

    def _function(self, function: Function, arguments: list[Any], active: Any) -> list[Any]:
        return self._block(function.blocks[0], arguments, active)

    def _block(self, block: Block, arguments: list[Any], active: Any) -> list[Any]:
        values = self._values
        values.update(zip(block.arguments, arguments, strict=True))
        for operation in block.operations:
            operands = [values[each] for each in operation.operands]
            if operation.name in _ENDS:
                return operands
            if operation.successors:
                return self._branch(operation, operands, active)
            handle: Any = self._handlers.get(operation.name, self._elementwise)
            results = handle(operation, operands, active)
            values.update(zip(operation.results, results if type(results) is list else [results], strict=True))
        return []

    def _nothing(self, *_all: Any) -> list[Lanes]:
        return []

    def _plain(self, operation: Operation, operands: list[Lanes], _active: Any) -> Any:
        return blocks.PLAIN[operation.name](operation, *operands)

    def _elementwise(self, operation: Operation, operands: list[Lanes], active: Any) -> Any:
        if not (operation.results and operation.types and (function := function_of(operation))):
            self._findings.uncomputed.add(operation.attribute("symbol") or operation.name)
            self._findings.has_unseen_effect |= operation.attribute("pure") == "false"
            return _not_computed(operation)
        data, marks = function(*(each.data for each in operands)), joined(operands)
        if marks is not None and operation.name in ABSORBING:
            marks = self._absorbed(operation, operands[0], operands[1], marks)
        if marks is not None and self._findings.masks[STRAY] and operation.name in ("arith.addf", "arith.subf"):
            marks = self._outweighed(operation, operands[0], operands[1], marks)
        if (open_lanes := undefined_lanes(operation.name, operands[-1].data)) is not None and open_lanes.any():
            marks = open_lanes * UNKNOWN | (CLEAR if marks is None else marks)
        result = marked(data, marks)
        if self._findings.traces or self._findings.is_alone:
            return tracing.follow(operation, operands, result, active, self._kernel, self._findings)
        return result

    def _absorbed(self, operation: Operation, left: Lanes, right: Lanes, marks: Any) -> Any:
        doubts, strays = self._findings.doubts, self._findings.masks[STRAY]
        for own, other in ((left, right), (right, left)):
            if own.marks is None:
                continue
            decides = other.data == np.array(ABSORBING[operation.name]).astype(other.data.dtype)
            if (settled := decides & ~other.has(doubts)).any():
                marks = np.where(settled, other.marks_or_none, marks)
            if strays and operation.name != "arith.addf":  # what is unknown may be such a value
                marks = marks & ~(other.has(UNKNOWN) * strays)
        return marks

    def _outweighed(self, operation: Operation, left: Lanes, right: Lanes, marks: Any) -> Any:
        """Scores are often masked off by adding a large negative number."""
        for term, sign in ((left, 1), (right, 1 if operation.name == "arith.addf" else -1)):
            is_mask = (sign * term.data <= ADDITIVE_MASK) & ~term.has(self._findings.doubts)
            marks = marks & ~(is_mask * self._findings.masks[STRAY])
        return marks

    def _select(self, _operation: Operation, operands: list[Lanes], _active: Any) -> Lanes:
        condition, first, second = operands
        result = chosen(condition.data, first, second)
        if condition.marks is None:
            return result
        own = marked(result.data, condition.marks).marks_or_none
        return marked(result.data, np.where(own & UNKNOWN, own, own | result.marks_or_none))

    def _get_program_id(self, operation: Operation, _operands: list[Lanes], _active: Any) -> Lanes:
        return Lanes(self._findings.programs["xyz".index(operation.keyword)])

    def _get_num_programs(self, operation: Operation, _operands: list[Lanes], _active: Any) -> Lanes:
        return Lanes(np.array([self._grid["xyz".index(operation.keyword)]], np.int32))

    def _dot(self, operation: Operation, operands: list[Lanes], _active: Any) -> Lanes:
        left, right, total = operands
        return blocks.dot(operation, left, right, total, self._findings.doubts, self._findings.masks[PADDING])

    def _reduce(self, operation: Operation, operands: list[Lanes], active: Any) -> list[Lanes]:
        region, count = operation.regions[0], len(operands)
        if any(each.regions or each.name == "tt.call" for each in region.operations):
            return [unknown(kind) for kind in operation.types[count:]]
        if self._findings.masks[PADDING] and operation.name == "tt.reduce":
            operands = tracing.past_reduction(operation, operands, active, self._findings)
        combine = blocks.reduce if operation.name == "tt.reduce" else blocks.scan
        return combine(operation, operands, lambda arguments: self._block(region, arguments, None))

    def _load(self, operation: Operation, operands: list[Any], active: Any) -> Lanes:
        address, (mask, other) = operands[0], [*operands[1:], None, None][:2]
        return self._memory.load(Access(operation, _pointee(operation), address, mask, active, "load"), other)

    def _store(self, operation: Operation, operands: list[Any], active: Any) -> list[Lanes]:
        address, value, mask = operands[0], operands[1], operands[2] if len(operands) > 2 else None
        self._memory.store(Access(operation, _pointee(operation), address, mask, active, "store"), value)
        return []

    def _atomic_rmw(self, operation: Operation, operands: list[Any], active: Any) -> Lanes:
        address, *values = operands
        mask = values.pop() if operation.name == "tt.atomic_rmw" and len(values) == 2 else None
        access = Access(operation, operation.types[-1], address, mask, active, "atomic")
        return self._memory.atomic(access, values, operation.results[0] in self._used)

    def _make_tensor_descriptor(self, operation: Operation, operands: list[Lanes], _active: Any) -> Descriptor:
        rank = len(operands) // 2
        pads_with_nan = operation.attribute("padding") not in (None, "1", "zero")
        return Descriptor(operands[0], operands[1 : rank + 1], operands[rank + 1 :], pads_with_nan)

    def _descriptor_load(self, operation: Operation, operands: list[Any], active: Any) -> Lanes:
        descriptor, kind = operands[0], operation.types[-1]
        address, mask = descriptor.block_at(operands[1:], kind)
        nan = Lanes(np.full((1,) * mask.data.ndim, np.nan, np.float32)) if descriptor.pads_with_nan else None
        return self._memory.load(Access(operation, kind, address, mask, active, "load"), nan)

    def _descriptor_store(self, operation: Operation, operands: list[Any], active: Any) -> list[Lanes]:
        address, mask = operands[0].block_at(operands[1:-1], kind := operation.types[-1])
        self._memory.store(Access(operation, kind, address, mask, active, "store"), operands[-1])
        return []

    def _assert(self, operation: Operation, operands: list[Lanes], active: Any) -> list[Lanes]:
        condition, findings = operands[0], self._findings
        rows = active.reshape((-1,) + (1,) * (condition.data.ndim - 1))
        findings.unknown_accesses |= bool((rows & condition.has(UNKNOWN)).any())
        if (failing := rows & ~condition.data & ~condition.has(findings.doubts)).any():
            made, untrue = tracing.comparisons_behind(operation, failing, self._values, self._kernel, findings)
            place = findings.place(operation, first_row(failing))
            marks = np.bitwise_or.reduce(condition.marks_or_none * failing, axis=None)
            found = BadOperation("assert", place, operation.message, comparisons=made)
            findings.add(Fault(operation, found, marks, counts=True, untrue=untrue))
            raise Stop
        return []

    def _call(self, operation: Operation, operands: list[Any], active: Any) -> list[Any]:
        return self._function(self._kernel.functions[operation.keyword], operands, active)

    def _in_doubt(self, deciding: list[Lanes], active: Any, skipped: list[Block]) -> Any:
        """The programs whose way is not known. They take none, and what they might have written is unknown."""
        if (marks := joined(deciding)) is None or not (lost := active & (marks & self._findings.doubts != 0)).any():
            return np.False_
        self._findings.unknown_accesses = True
        self._memory.forget(self._kernel.written_by(walk(skipped)))
        return lost

    def _branch(self, operation: Operation, operands: list[Any], active: Any) -> list[Any]:
        ways = [active]
        if operation.name == "cf.cond_br":
            function = next(each for each in self._kernel.functions.values() if operation in walk(each.blocks))
            lost = self._in_doubt(operands[:1], active, function.blocks)
            if lost.any() and function is not self._kernel.entry:
                raise Unsupported("what a helper returns depends on an unknown value")
            ways = [active & ~lost & operands[0].data, active & ~lost & ~operands[0].data]
        results: list[Any] = []
        for (block, passed), way in zip(operation.successors, ways, strict=True):
            if way.any():
                results = _merged(way, self._block(block, [self._values[each] for each in passed], way), results)
        return results

    def _if(self, operation: Operation, operands: list[Lanes], active: Any) -> list[Any]:
        lost, taken = self._in_doubt(operands, active, operation.regions), operands[0].data
        results = [unknown(kind) for kind in operation.types] if lost.any() else []
        for region, way in zip(operation.regions, (active & ~lost & taken, active & ~lost & ~taken), strict=False):
            if way.any():
                results = _merged(way, self._block(region, [], way), results)
        return results

    def _for(self, operation: Operation, operands: list[Any], active: Any) -> list[Any]:
        (start, stop, step), carried = operands[:3], operands[3:]
        lost, counter = self._in_doubt(operands[:3], active, operation.regions), start.data.astype(np.int64)
        if (active & ~lost & (step.data <= 0)).any() or (operation.keyword == "unsigned" and stop.data.min() < 0):
            raise Unsupported("one of its loops does not count upwards")
        marks = joined(operands[:1])
        while (going := active & ~lost & (counter < stop.data)).any():
            self._check_time()
            self._findings.counters[operation] = counter
            results = self._block(
                operation.regions[0], [Lanes(counter.astype(start.data.dtype), marks), *carried], going
            )
            carried = results if np.array_equal(going, active) else _merged(going, results, carried)
            counter = counter + step.data
        self._findings.counters.pop(operation, None)
        return _forgotten(lost, carried)

    def _while(self, operation: Operation, carried: list[Any], active: Any) -> list[Any]:
        (before, after), results, lost = operation.regions, list[Any](), np.False_
        for turn in itertools.count():
            self._check_time()
            if self._kernel.waits and turn > MOST_POLLS:
                raise Unsupported("it waits for programs that would run at the same time")
            condition, *passed = self._block(before, carried, active)
            results, lost = (
                _merged(active, passed, results),
                lost | self._in_doubt([condition], active, [before, after]),
            )
            if not (active := active & ~lost & condition.data).any():
                break
            carried = self._block(after, passed, active)
        return _forgotten(lost, results)

    def _check_time(self) -> None:
        if time.process_time() > self._deadline:
            raise Unsupported(OUT_OF_TIME)


_OWN = (
    *("arith.select", "scf.if", "scf.for", "scf.while", "tt.call", "tt.assert", "tt.dot", "tt.reduce", "tt.load"),
    *("tt.store", "tt.atomic_rmw", "tt.get_program_id", "tt.get_num_programs", "tt.make_tensor_descriptor"),
    *("tt.descriptor_load", "tt.descriptor_store"),
)


def _pointee(operation: Operation) -> Any:
    if not (kind := operation.types[0]).is_pointer or len(operation.types) > 1:
        raise Unsupported("it uses a kind of pointer that is not known")
    return type(kind)(kind.shape, kind.element)


def _not_computed(operation: Operation) -> list[Lanes]:
    """What only computes, such as inline assembly, gives unknown values."""
    kinds = operation.types[-len(operation.results) :]
    is_cast = operation.name in ("tt.ptr_to_int", "tt.int_to_ptr", "ub.poison")
    has_effect = any(kind.is_pointer for kind in operation.types) or not operation.results
    if (has_effect and not is_cast) or len(kinds) != len(operation.results):
        raise Unsupported(f"it uses {operation.name}")
    return [unknown(kind) for kind in kinds]


def _merged(way: Any, taken: list[Any], others: list[Any]) -> list[Any]:
    if not others or way.all():
        return taken
    if any(type(each) is Descriptor and each is not other for each, other in zip(taken, others, strict=True)):
        raise Unsupported("its programs choose between descriptors")
    return [each if each is other else chosen(way, each, other) for each, other in zip(taken, others, strict=True)]


def _forgotten(lost: Any, values: list[Any]) -> list[Any]:
    if not lost.any():
        return values
    return [chosen(lost, Lanes(each.data, np.full((1,) * each.data.ndim, UNKNOWN)), each) for each in values]
