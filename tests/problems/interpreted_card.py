"""A probe whose "real GPU" is Triton's interpreter, so that the engine's decisions can be tested without a card.

Its programs all start from the launch's inputs, as if they ran at once. It faults on a wild access, and hangs on what
takes the interpreter a second. Its compiler has two bugs: `tl.abs` faults, and with four warps one pass makes `tl.dot`
forget its accumulator.
"""

import functools
import importlib
import json
import runpy
import sys
from pathlib import Path

PROBE_MAIN = Path(__file__).parents[2] / "trimton" / "probe" / "__main__.py"
SETTINGS = json.loads(sys.argv[1])
ERRORS = {"assert": "device-side assert triggered", "multiple_of": "misaligned address"}
BUGGY_PASS = "tritongpu-accelerate-matmul"
HANG = "hang"
plain_import = importlib.import_module
pending = []


def probe(name):
    return plain_import(f"trimton_probe.{name}")


def execute(launch):
    import torch

    interpretation, builder = probe("interpreter.interpretation"), probe("interpreter.language").builder
    live = probe("interpreter.arguments").Arguments.of(launch)
    with torch.utils._python_dispatch._disable_current_modes():
        before = live.copied()
    dot = builder.create_dot
    kept = launch.kwargs.get("num_warps", 4) != 4 or probe("watch").watch.request.leave_out == BUGGY_PASS
    builder.create_dot = lambda a, b, total, *rest: dot(a, b, type(total)(total.data * kept, total.dtype), *rest)
    if "tl.abs" in launch.kernel.src:
        pending.append("an illegal instruction was encountered")
    for program in interpretation.all_programs(live.grid):
        memory = interpretation.interpret(before, [program], 1, "promises")
        if memory.findings.error == probe("interpreter.findings").OUT_OF_TIME:
            pending.append(HANG)
        for fault in [each for each in memory.findings.faults if each.is_wild or not each.overrun][:1]:
            pending.append(ERRORS.get(fault.operation, "an illegal memory access was encountered"))
            ids = ",".join(map(str, program))
            print(f"block: [{ids}], thread: [0,0,0] Assertion `{fault.subject}` failed.", flush=True)
        if pending:
            break
        for buffer, storage in zip(memory.buffers, live.storages, strict=True):
            written = probe("interpreter.buffers").distinct(buffer.outputs)
            rows = storage.bytes_between(0, len(storage.raw)).reshape(-1, buffer.width)
            rows[written] = buffer.data[: buffer.byte_count].reshape(rows.shape)[written]
    del builder.create_dot


def launch_and_execute(run, kernel, *args, **kwargs):
    compiled = run(*args, **kwargs)
    execute(probe("capture.launch").Launch(kernel, args, kwargs))
    return compiled


def ends_within(_seconds):
    if pending and pending[0] != HANG:
        raise RuntimeError(f"CUDA error: {pending[0]}")
    return not pending


@functools.cache
def plug_in():
    probe("simulated").plug_in(
        {"name": "sm_90", "card": "H100", "shared_memory": 232448, "processors": 132, "memory_gib": 80},
        probe("journal").Journal(),
    )
    probe("simulated.contents").contents.forget = lambda _tensor: None  # here kernels do write their outputs
    probe("releases").around_launch(launch_and_execute)
    probe("real.device").ends_within = ends_within


def import_module(name, package=None):
    module = plain_import(name, package)
    if SETTINGS["real"] and name in (".real.execution", ".real.rehearsal"):
        plug_in()
    return module


if __name__ == "__main__":
    importlib.import_module = import_module
    runpy.run_path(str(PROBE_MAIN), run_name="__main__")
