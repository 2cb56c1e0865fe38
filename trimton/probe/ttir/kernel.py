"""A parsed kernel, and what can be told of it without running it."""

from __future__ import annotations

import collections
import functools
import linecache
import re
from collections.abc import Iterable
from pathlib import Path

import torch
import triton

from .lanes import MANTISSAS
from .parser import Block, Location, Operation, parse, walk

READS = ("tt.load", "tt.descriptor_load", "tt.atomic_rmw", "tt.atomic_cas")
WRITES = ("tt.store", "tt.descriptor_store", "tt.atomic_rmw", "tt.atomic_cas")
_ONLY_PASSING = (
    *(
        "scf.",
        "cf.",
        "arith.select",
        "tt.load",
        "tt.descriptor_load",
        "tt.make_tensor_descriptor",
        "tt.addptr",
        "tt.call",
    ),
    *("tt.splat", "tt.broadcast", "tt.expand_dims", "tt.bitcast", "tt.reshape", "tt.trans", "tt.return"),
)
TF32_MANTISSA = 10
# Lanes of all the programs that run together: in the largest value, and in all values.
BATCH_LANES, BATCH_LANES_IN_ALL = 1 << 18, 1 << 25
_LIBRARIES = (str(Path(triton.__file__).parent), str(Path(torch.__file__).parent))
_STEPWISE = re.compile(r"arith\.(cmpf|fpto)|math\.(floor|ceil|round)|__nv_(ll|near)?(rint|round|floor|ceil|trunc)| f8E")


@functools.lru_cache(maxsize=256)
def read_kernel(ttir: str) -> Kernel:
    return Kernel(ttir)


class Kernel:
    def __init__(self, ttir: str) -> None:
        self.functions = parse(ttir)
        self.entry = next(iter(self.functions.values()))
        self.operations = [each for function in self.functions.values() for each in walk(function.blocks)]
        self.definitions = {result: each for each in self.operations for result in each.results}
        self.names = {each.name for each in self.operations}
        self.has_promises = "divisibility = dense" in ttir
        self.has_atomics = any("atomic" in name for name in self.names)
        self.is_random = "tt.mulhiui" in self.names
        self.is_stepwise = bool(_STEPWISE.search(ttir))  # the least rounding may change a result by much
        self.accumulators = {
            value for each in self.operations if each.name == "scf.for" for value in each.regions[0].arguments
        }
        self._sources: dict[int, list[int]] = collections.defaultdict(list)
        for operation in self.operations:
            self._link(operation)
        self.pointers_behind = functools.cache(self._pointers_behind)
        self.promise_behind = functools.cache(self._promise_behind)

    def _link(self, operation: Operation) -> None:
        def pair(values: Iterable[int], sources: Iterable[int]) -> None:
            for value, source in zip(values, sources, strict=False):
                self._sources[value].append(source)

        ends = [_yielded(region) for region in operation.regions]
        if operation.name == "scf.for":
            counter, *carried = operation.regions[0].arguments
            self._sources[counter] += operation.operands[:3]
            pair(carried, operation.operands[3:])
            pair(carried, ends[0])
            pair(operation.results, carried)
        elif operation.name == "scf.while":
            before, after = operation.regions
            pair(before.arguments, operation.operands)
            pair(before.arguments, ends[1])
            pair(after.arguments, ends[0][1:])
            pair(operation.results, ends[0][1:])
        elif operation.name == "scf.if":
            for end in ends:
                pair(operation.results, end)
        elif callee := self.functions.get(operation.keyword) if operation.name == "tt.call" else None:
            pair(callee.blocks[0].arguments, operation.operands)
            for each in walk(callee.blocks):
                pair(operation.results, each.operands if each.name == "tt.return" else ())
        elif operation.name not in READS:
            for result in operation.results:
                self._sources[result] += operation.operands
        for block, passed in operation.successors:
            pair(block.arguments, passed)

    def behind(self, values: Iterable[int]) -> list[int]:
        """All that they are computed from, nearest first, back to loads and parameters."""
        found = list(values)
        seen = set(found)
        for value in found:
            new = [source for source in dict.fromkeys(self._sources.get(value, ())) if source not in seen]
            seen.update(new)
            found += new
        return found

    def _pointers_behind(self, operation: Operation) -> list[int]:
        """The positions of the parameters that its address may come from."""
        return self._parameters_behind(operation.operands[:1])

    def _parameters_behind(self, operands: list[int]) -> list[int]:
        values = set(self.behind(operands))
        parameters = zip(self.entry.blocks[0].arguments, self.entry.types, strict=True)
        return [at for at, (value, kind) in enumerate(parameters) if kind.is_pointer and value in values]

    def _promise_behind(self, operation: Operation) -> Operation | None:
        makers = (self.definitions.get(value) for value in self.behind(operation.operands[:1]))
        return next((each for each in makers if each and "divisibility = dense" in each.text), None)

    def written_by(self, operations: Iterable[Operation]) -> set[int]:
        """Positions, as above. An address that goes where it cannot be followed may be written through."""
        found: set[int] = set()
        for each in operations:
            if each.name in WRITES:
                found.update(self.pointers_behind(each))
            elif not each.name.startswith(_ONLY_PASSING) and any(kind.is_pointer for kind in each.types):
                found.update(self._parameters_behind(each.operands))
            elif each.name == "tt.call":
                found |= self.written_by(walk(self.functions[each.keyword].blocks))
        return found

    @functools.cached_property
    def written(self) -> set[int]:
        return self.written_by(self.operations)

    @functools.cached_property
    def follows_data(self) -> bool:
        """Whether what it loads can decide where it goes, or fail an assert."""
        deciding = []
        for each in self.operations:
            if each.name in (*READS, *WRITES, "tt.assert", "scf.if", "scf.condition", "cf.cond_br"):
                deciding += each.operands[:1] + each.operands[1:2] * (each.name == "tt.load")
            deciding += each.operands[:3] if each.name == "scf.for" else ()
            deciding += each.operands[2:] if each.name == "tt.store" else ()
        return any(self.definitions[v].name in READS for v in self.behind(deciding) if v in self.definitions)

    @property
    def waits(self) -> bool:
        """Its programs may wait for each other, so they run one by one and in order."""
        is_polling = self.has_atomics or any("isVolatile = true" in each.text for each in self.operations)
        return is_polling and "scf.while" in self.names

    @functools.cached_property
    def batch(self) -> int:
        sizes = [max((kind.size for kind in each.types), default=1) for each in self.operations]
        return 1 if self.waits else max(1, min(BATCH_LANES // max(sizes), BATCH_LANES_IN_ALL // sum(sizes)))

    @functools.cached_property
    def coarsest(self) -> int:
        """The fewest bits of mantissa that any of its values has."""
        bits = [MANTISSAS.get(kind.element, 52) for each in self.operations for kind in each.types]
        return min([52, *bits, *(TF32_MANTISSA for each in self.operations if "= tf32" in each.text)])


def _yielded(region: Block) -> list[int]:
    last = region.operations[-1:]
    return last[0].operands if last and last[0].name in ("scf.yield", "scf.condition") else []


def users_location(operation: Operation) -> Location:
    """The innermost one outside Triton's and torch's own functions."""
    own = (each for each in operation.locations if not each[0].startswith(_LIBRARIES))
    return next(own, operation.locations[0] if operation.locations else ("", 0, 0))


def line_at(location: Location) -> str:
    return linecache.getline(location[0], location[1]).strip()
