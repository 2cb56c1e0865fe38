"""Runs an MLIR file through a pipeline of passes, or through the rest of the compiler. It needs no torch."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import triton

from . import pass_tracing
from .card import card
from .exceptions import describe
from .facts import Facts
from .journal import Journal
from .memory_use import TENSOR_MEMORY_COLUMNS
from .pass_lookup import UnknownPass, find_pass
from .releases import ir, lowering
from .releases.passes import Pass, run_passes
from .request import Request
from .watch import SNAPSHOT_ATTRIBUTE, watch

_STRAY_ATTRIBUTE = "trimton_stray"


def prepare(target: dict[str, Any]) -> None:
    card.become(target)
    pass_tracing.install()


def run(request: Request, journal: Journal) -> None:
    prepare(request.target)
    watch.start(request, journal)
    context = lowering.new_context()
    # A verifier may crash on what it should reject, so the refusal is written first and taken back.
    journal.note(Facts(refused=f"Triton {triton.__version__} cannot read the module."))
    try:
        module = lowering.parse_module(request.entry, context)
        passes = [find_pass(pipeline, context) for pipeline in request.passes]
    except UnknownPass as error:
        journal.note(Facts(refused=f"Triton {triton.__version__} has no binding for the pass {error}."))
    except ValueError as error:
        journal.note(Facts(refused=f"An option in the pipeline is not a whole number: {error}."))
    except RuntimeError:
        pass
    else:
        journal.note(Facts(refused=""))
        if request.only_print:
            journal.note(Facts(custom_form=module.str(), generic_form=_generic_form(module)))
        else:
            _compile(module, passes, request, journal)


def _generic_form(module: Any) -> str:
    """The bindings have no flag for it, but MLIR prints a module that does not verify in the generic form."""
    module.set_attr(_STRAY_ATTRIBUTE, ir.builder(module.context).get_int32_attr(0))
    stray = rf"{_STRAY_ATTRIBUTE} = 0 : i32"
    return re.sub(rf" \{{{stray}\}}|, {stray}|{stray}, ", "", module.str())


def _compile(module: Any, passes: list[Pass], request: Request, journal: Journal) -> None:
    with _recording_errors(journal):
        with watch.compiling():
            if passes:
                _run_pipeline(module, passes, request.stage)
            metadata = _run_stages(module, request.resume, Path(request.entry)) if request.resume else {}
        _check_resources(metadata, journal)
        if request.print_result and not request.resume and watch.step_inputs.is_printable:
            journal.note(Facts(final_module=module.str()))


def _run_pipeline(module: Any, passes: list[Pass], stage: str) -> None:
    watch.enter_stage(stage)
    manager = ir.pass_manager(module.context)
    manager.enable_debug()
    for step in passes:
        step.add_to(manager)
        manager.passes.append(step)
    run_passes(manager, module)


def _run_stages(module: Any, first: str, file: Path) -> dict[str, Any]:
    watch.is_lowered = first == "translation"
    stages, metadata = lowering.lowering_stages(_launch_options(file.read_text()))
    names = list(stages)
    for name in names[names.index("llir" if watch.is_lowered else first) :]:
        module = stages[name](module, metadata)
    return metadata


def _launch_options(text: str) -> dict[str, int]:
    found = re.findall(r'(?:ttg|triton_gpu)\.num-(warps|ctas)" = (\d+)', text)
    stated = re.search(r"(?m)^// options:(.*)", text)  # TTIR does not hold them
    found = [*re.findall(r"num_(warps|ctas|stages)=(\d+)", stated[1] if stated else ""), *found]
    return {"num_warps": 4, "num_ctas": 1, **{f"num_{name}": int(count) for name, count in found}}


def _check_resources(metadata: dict[str, Any], journal: Journal) -> None:
    """What Triton checks as it loads a kernel."""
    limits = {"shared": (card.shared_memory, "shared"), "tmem_size": (TENSOR_MEMORY_COLUMNS, "tensor")}
    for key, (limit, memory) in limits.items():
        if (metadata.get(key) or 0) > limit:
            error = triton.OutOfResources(metadata[key], limit, f"{memory} memory")
            setattr(error, SNAPSHOT_ATTRIBUTE, journal.snapshot())
            raise error


@contextlib.contextmanager
def _recording_errors(journal: Journal) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        journal.incidents.append({**describe(error), "after_reading_output": False})
