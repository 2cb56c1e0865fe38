"""Slicing a long kernel by data flow. Compile time grows faster than length, so the short slices go first."""

import ast
from collections.abc import Iterator

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.passes.stores import storing
from trimton.reduce.python.program import Program
from trimton.reduce.python.substitutes import Substitutes, substitutes_by_site
from trimton.reduce.python.syntax import Assignment, Block, assigned_name, blocks, reads, targets, writes
from trimton.reduce.python.types import Tensor

SHORTEST_BLOCK = 48  # statements. In a shorter one, cutting a value at a time is as quick
PARTS = (8, 3)  # a slice is this much shorter than its block, and overlaps the next by half


def slice_by_data_flow(program: Program) -> Iterator[Edit]:
    """Keeps a stretch of the longest block. What flows into it is loaded, and what flows out of it is stored."""
    owners = [(block, kernel) for kernel in program.kernels for block in blocks(kernel)]
    block, kernel = max(owners, key=lambda pair: len(pair[0]), default=([], None))
    if kernel and len(block) >= SHORTEST_BLOCK:
        slicer = _Slicer(program, kernel, substitutes_by_site(program)[kernel], block)
        for length in (len(block) // parts for parts in PARTS):
            for start in range(0, len(block) - length // 2, length // 2):
                yield Edit(tuple(slicer.patches(start, min(start + length, len(block)))), (len(block), start, length))


class _Slicer:
    def __init__(self, program: Program, kernel: ast.FunctionDef, substitutes: Substitutes, block: Block) -> None:
        self._program, self._kernel, self._substitutes, self._block = program, kernel, substitutes, block
        self._reads, self._writes = list(map(reads, block)), list(map(writes, block))

    def patches(self, start: int, end: int) -> Iterator[Patch]:
        """All that is neither named here nor kept goes as an orphan."""
        yield from self._inputs(start, end)
        if rest := self._block[end:]:
            yield from self._outputs(start, end)
            yield Patch(self._program.span(rest[0])[0], self._program.span(rest[-1])[1], "pass")

    def _inputs(self, start: int, end: int) -> Iterator[Patch]:
        wanted, scope = set().union(*self._reads[start:end]), self._substitutes.scope(self._block[0])
        for position in reversed(range(start)):
            statement, written = self._block[position], self._writes[position]
            if wanted.isdisjoint(written):
                yield self._program.patch(statement, "pass")
                continue
            found = self._tensor_set_by(statement)
            # An index or a mask stays as it is computed, since the compiler reasons about those.
            if found and "float" in found.dtype and (load := self._substitutes.load(found, scope)):
                yield from (
                    *load.patches,
                    self._program.patch(statement, f"{assigned_name(statement)} = {load.source}"),
                )
                wanted -= written
            else:
                wanted |= self._reads[position]

    def _outputs(self, start: int, end: int) -> Iterator[Patch]:
        """What the stretch itself reads again needs no store of its own."""
        scope, last, used = self._substitutes.scope(self._block[end]), self._block[end - 1], set[str]()
        for position in reversed(range(start, end)):
            for name in sorted(self._writes[position] - used):
                if isinstance(found := scope.get(name), Tensor) and not found.pointer:
                    yield from storing(self._program, self._substitutes, scope, name, found, last)
            used |= self._reads[position] | self._writes[position]

    def _tensor_set_by(self, statement: ast.stmt) -> Tensor | None:
        if isinstance(statement, Assignment) and assigned_name(statement):
            found = self._program.type_of(targets(statement)[0], self._kernel)
            return found if isinstance(found, Tensor) and not found.pointer else None
        return None
