"""Changes to a kernel's source and to the compiler's switches that leave what it computes alone."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from trimton.bisect.failing_launch import is_in_library
from trimton.bisect.knobs import with_keyword
from trimton.model.change import Measure, Remedy
from trimton.model.observation import Code, Purpose
from trimton.problems.bench import Bench
from trimton.reduce.edit import Edit, splice
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import called_name

_PRECISION_KEYWORDS = ("allow_tf32", "input_precision")
_LOOP_HINTS = ("num_stages", "warp_specialize", "flatten", "loop_unroll_factor")
# Each with the start of the names of the targets that it acts on.
_SWITCHES = {
    ("DISABLE_MMA_V3", "1"): ("sm_90",),
    ("DISABLE_MMA_V5", "1"): ("sm_10", "sm_11"),
    ("AMDGCN_USE_BUFFER_ATOMICS", "0"): ("gfx",),
    ("AMDGCN_USE_BUFFER_OPS", "0"): ("gfx",),
    ("TRITON_HIP_USE_ASYNC_COPY", "0"): ("gfx950",),
    ("TRITON_HIP_USE_BLOCK_PINGPONG", "0"): ("gfx942", "gfx950"),
    ("TRITON_HIP_USE_IN_THREAD_TRANSPOSE", "0"): ("gfx942",),
    ("DISABLE_PTXAS_OPT", "1"): ("sm_",),
    ("DISABLE_LLVM_OPT", "1"): ("sm_", "gfx"),
}
_NO_TF32 = {("TRITON_F32_DEFAULT", "ieee"): ("sm_", "gfx")}


def try_remedies(launch: Program | None, bench: Bench) -> None:
    """Where no launch was captured, the switches are tried on the whole script."""
    problem = bench.problem
    edits = source_changes(launch, bench.job.runner.release) if launch else ()
    trials = {remedy: problem.launch_trial(splice(launch.text, [edit])) for remedy, edit in edits if launch}
    base = problem.launch_trial(launch.text) if launch else problem.original
    # What passing the precision to each dot does, for one who cannot edit the kernel.
    without_tf32 = any(each.measure is Measure.PASS_TO_DOT for each in trials) and is_in_library(problem.origin)
    for (name, value), prefixes in (_SWITCHES | (_NO_TF32 if without_tf32 else {})).items():
        if base.target.name.startswith(prefixes) and problem.failure.stage not in ("frontend", "host"):
            trials[Remedy(Measure.SET_SWITCH, f"{name}={value}")] = replace(
                base, switches={**base.switches, name: value}
            )
    bench.observe(Purpose.REMEDY, Code.LAUNCH if launch else Code.ORIGINAL, trials)


def source_changes(program: Program, release: str) -> Iterator[tuple[Remedy, Edit]]:
    calls = [node for kernel in program.kernels for node in ast.walk(kernel) if isinstance(node, ast.Call)]
    if dots := [call for call in calls if called_name(call) == "dot"]:
        setting = "allow_tf32=False" if release.startswith("2.") else 'input_precision="ieee"'
        old = [program.without(word) for dot in dots for word in dot.keywords if word.arg in _PRECISION_KEYWORDS]
        new = [with_keyword(program, dot, setting) for dot in dots]
        yield Remedy(Measure.PASS_TO_DOT, setting), Edit((*old, *new), setting)
    hints = [keyword for call in calls if called_name(call) == "range" for keyword in call.keywords]
    for name in _LOOP_HINTS:
        if patches := tuple(program.without(hint) for hint in hints if hint.arg == name):
            yield Remedy(Measure.DROP_LOOP_HINT, name), Edit(patches, name)
    for statement in program.tree.body:
        match statement:
            case ast.Assign([ast.Subscript(ast.Attribute(attr="environ"), ast.Constant(str(name)))]):
                yield Remedy(Measure.UNSET_SWITCH, name), program.replacing(statement, "pass", name)
