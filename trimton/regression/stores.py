"""A minimized kernel prints a value to keep it alive. A test should store it, so that it can be checked."""

from collections.abc import Callable, Iterator

from trimton.model.trial import Run
from trimton.reduce.edit import Edit
from trimton.reduce.python.passes.prints import is_print
from trimton.reduce.python.program import Program
from trimton.reduce.python.substitutes import Substitutes
from trimton.reduce.python.syntax import operands, own_expressions, statements
from trimton.reduce.python.types import Tensor


def with_stores(script: str, failing_run: Callable[[str], Run | None]) -> str:
    """`failing_run` gives a script's run, with its types, if that fails the same way. Otherwise the prints stay."""
    program = Program.parse(script, captured=True)
    if not (any(map(is_print, statements(program.tree))) and (run := failing_run(program.text))):
        return script
    edits = list(_stores(program.with_types(run.types)))
    stored = program.edited(edits) if edits else None
    return stored.text if stored and failing_run(stored.text) else script


def _stores(program: Program) -> Iterator[Edit]:
    if not (kernel := program.entry):
        return
    substitutes = Substitutes(program, kernel)
    language = substitutes.language
    for statement in filter(is_print, statements(kernel)):
        printed = operands(own_expressions(statement)[0])[1]
        found = program.type_of(printed, kernel)
        if isinstance(found, Tensor) and not found.pointer:
            dtype = "tl.int32" if found.is_integer or found.is_mask else "tl.float32"
            if pointer := substitutes.new_parameter(Tensor(dtype, pointer=True)):
                value = f"{language}.sum({program.source(printed)})" if found.shape else program.source(printed)
                store = program.patch(statement, f"{language}.store({pointer.source}, {value})")
                yield Edit((*pointer.patches, store), None, drops_orphans=False)
