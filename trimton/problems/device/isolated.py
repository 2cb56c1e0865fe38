"""One program of a launch as a script of its own, with the data that it reads."""

import ast
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from trimton.model.targets import Target
from trimton.model.trial import PASSING_NAME, SCRIPT_NAME, Run, Trial
from trimton.probe.reports import Ids, Interpreted, IsolatedProgram
from trimton.reduce.edit import Edit
from trimton.reduce.python.formatting import formatted
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import called_name

DATA_FILE = "inputs.json"
LOADER = "recorded"  # the function that reads it
_INTERPRETED = "interpreted"
_FLOAT_ZEROS = re.compile(r"^(\w+ = (?:recorded\('\w+', )?)torch\.zeros(?!.*torch\.(?:u?int|bool))", re.MULTILINE)


@dataclass(frozen=True)
class Isolated:
    start: Program
    data: Mapping[str, Any]  # for each buffer, the places that were read and their values
    target: Target
    data_file: str = DATA_FILE

    @classmethod
    def read(cls, record: IsolatedProgram, target: Target) -> Self:
        program = Program.parse(record.script, captured=True)
        return cls(_as_only_program(program, record.program, record.grid), record.data, target)

    @property
    def start_among_ones(self) -> Program:
        """Only what the interpreter read is recorded. Zeros around it hide a GPU that reads more, or writes less."""
        return Program.parse(_FLOAT_ZEROS.sub(r"\1torch.ones", self.start.text), captured=True)

    def files(self, scripts: Mapping[str, str]) -> dict[str, str]:
        """The scripts, and as much of the data as they still use."""
        text = "".join(scripts.values()).replace('"', "'")
        used = {name: values for name, values in self.data.items() if f"{LOADER}({name!r}" in text}
        return {**scripts, **({self.data_file: json.dumps(used)} if used else {})}

    def trial(self, script: str, passing: str | None = None) -> Trial:
        files = self.files({SCRIPT_NAME: script, **({PASSING_NAME: passing} if passing else {})})
        return Trial({name: text.encode() for name, text in files.items()}, SCRIPT_NAME, self.target, host_code=False)


def waiting(program: Program) -> str:
    """As a script that reports its own fault."""
    return formatted(program.text, captured=True) + "torch.cuda.synchronize()\n"


def learn(program: Program, run: Run) -> Program:
    return program.with_types({**run.types, _INTERPRETED: run.facts.interpreted or Interpreted()})


def last_run(program: Program) -> Interpreted:
    """What the interpreter saw in the trial that this program won."""
    run: Interpreted = program.types[_INTERPRETED]
    return run


def _as_only_program(program: Program, ids: Ids, grid: Ids) -> Program:
    """In a grid of one it has to compute what it did in its place."""
    assert program.launch and isinstance(program.launch.func, ast.Subscript)
    shifts = {"program_id": list(ids), "num_programs": [size - 1 for size in grid]}
    patches = [program.patch(program.launch.func.slice, "1,")]
    for call in (node for node in ast.walk(program.tree) if isinstance(node, ast.Call) and called_name(node) in shifts):
        axis, shift = [*call.args, *(keyword.value for keyword in call.keywords)][0], shifts[called_name(call)]
        amount = shift[axis.value] if isinstance(axis, ast.Constant) and isinstance(axis.value, int) else None
        if amount != 0:
            patches.append(program.patch(call, f"{program.source(call)} + {amount or f'{shift}[{ast.unparse(axis)}]'}"))
    return program.edited([Edit(tuple(patches), "isolate", drops_orphans=False)]) or program
