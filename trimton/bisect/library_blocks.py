"""Which of a library kernel's blocks can be changed from outside, where its grid and buffers stay as they are."""

import ast
from dataclasses import replace

from trimton.bisect.failing_launch import FailingLaunch
from trimton.bisect.knobs import Knob
from trimton.model.change import Config, Role
from trimton.model.trial import Trial
from trimton.problems.bench import Bench
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import bind, called_name, defaults

SECONDS = 10  # for the interpreter, with each size


def as_library_allows(launch: FailingLaunch, knobs: list[Knob], bench: Bench) -> list[Knob]:
    """A block stays one if a loop steps by it, and the kernel writes the same with a smaller one.

    Any other is part of the problem: the library's host code has sized something by it.
    """
    stepping = _names_in_ranges(launch.program)
    sizes = [
        (knob.name, size)
        for knob in knobs
        if knob.role is Role.BLOCK_SIZE and knob.name in stepping
        for size in knob.settings
        if int(knob.value) % int(size) == 0 and (knob.name, size) not in launch.harmless
    ]
    base = Trial.of_script(launch.program.text, bench.problem.original.target, action="resize", host_code=False)
    runs = bench.run_all(
        [replace(base, details={"resized": {name: int(size)}, "explain_seconds": SECONDS}) for name, size in sizes]
    )
    launch.harmless.update(zip(sizes, (run.facts.writes_the_same for run in runs), strict=True))

    def allowed(knob: Knob) -> Knob:
        settings = {size: edit for size, edit in knob.settings.items() if launch.harmless.get((knob.name, size))}
        return replace(knob, settings=settings) if settings else replace(knob, role=Role.PROBLEM)

    return [allowed(knob) if knob.role is Role.BLOCK_SIZE else knob for knob in knobs]


def constants_of(launch: Program) -> Config:
    """The numbers and flags among its constexprs, and what is None. With others, other code may use the block."""
    assert launch.entry and launch.launch
    given = bind(launch.entry, launch.launch) or {}
    nodes = defaults(launch.entry) | {
        name: each.value if isinstance(each, ast.keyword) else each for name, each in given.items()
    }
    found: list[tuple[str, int | float | None]] = []
    for parameter in launch.entry.args.args:
        is_constexpr = parameter.annotation and "constexpr" in ast.unparse(parameter.annotation)
        match nodes.get(parameter.arg):
            case ast.Constant(None):
                found.append((parameter.arg, None))
            case ast.Constant(int(value) | float(value)) if is_constexpr:
                found.append((parameter.arg, value))
    return tuple(found)


def _names_in_ranges(launch: Program) -> set[str]:
    """A block that only covers a whole axis may be too large for this launch, and just right for the next."""
    loops = (node.iter for kernel in launch.kernels for node in ast.walk(kernel) if isinstance(node, ast.For))
    ranges = (each for each in loops if called_name(each) in ("range", "static_range"))
    return {node.id for each in ranges for node in ast.walk(each) if isinstance(node, ast.Name)}
