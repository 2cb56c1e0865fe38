"""Runs MLIR passes one at a time, which names the pass that fails and gives its input."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from . import releases
from .facts import Facts
from .patching import around
from .releases import PassManager
from .releases.lowering import around_llvm_optimizer
from .releases.passes import Pass, is_printable_after, pass_bindings, pipeline_texts
from .reports import PassChange
from .too_large import allocating
from .watch import watch


class TracedPassManager(PassManager):  # type: ignore[misc]
    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.context = context
        self.passes: list[Pass] = []
        self.debug = False

    def enable_debug(self) -> Any:
        self.debug = True
        return super().enable_debug()

    def run(self, module: Any, *args: Any) -> None:
        if watch.is_lowered:
            return
        if not watch.request.traced or watch.stage is None:
            super().run(module, *args)
            return
        pipelines = pipeline_texts(self.context, self.passes)
        names = [pass_name(pipeline) for pipeline in pipelines]
        for position, (step, pipeline) in enumerate(zip(self.passes, pipelines, strict=True)):
            if names[position] == watch.request.leave_out:
                continue
            watch.enter_step(names[position])
            watch.step_inputs.before_pass(module, pipeline)
            before = module.str() if names[position] == watch.request.shows_pass else None
            with allocating(module, step, names[position + 1 :]):
                self._run_alone(step, module, args)
            if before and is_printable_after(names[position]) and (after := module.str()) != before:
                watch.journal.note(Facts(pass_change=PassChange(pipeline, before, after)))
            watch.step_inputs.after_pass(is_printable_after(names[position]))
            watch.leave_pass(names[position + 1 :])
        watch.enter_step(None)
        watch.step_inputs.after_pipeline(module)

    def _run_alone(self, step: Pass, module: Any, args: tuple[Any, ...]) -> None:
        manager = PassManager(self.context)
        if self.debug:
            manager.enable_debug()
        step.add_to(manager)
        manager.run(module, *args)


def pass_name(pipeline: str) -> str:
    """`tt.func(some-pass{option=1})` is named `some-pass`."""
    return re.split(r"[{),]", re.sub(r"^([\w.]+\()+", "", pipeline))[0].strip()


@functools.cache
def install() -> None:
    for owner, name in pass_bindings(TracedPassManager):
        around(owner, name, _record)
    releases.ir.pass_manager = TracedPassManager
    releases.around_stages(_stage)
    around_llvm_optimizer(_optimize)


def _stage(name: str, lower: Callable[..., Any], source: Any, *args: Any, **kwargs: Any) -> Any:
    watch.enter_stage(name)
    watch.step_inputs.before_stage(name, source)
    return lower(source, *args, **kwargs)


def _optimize(optimize: Callable[..., Any], llvm_module: Any, *args: Any, **kwargs: Any) -> Any:
    watch.step_inputs.keep_lowered(llvm_module)
    return optimize(llvm_module, *args, **kwargs)


def _record(add: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if args and isinstance(args[0], TracedPassManager):
        args[0].passes.append(Pass(add, args[1:], kwargs))
    return add(*args, **kwargs)
