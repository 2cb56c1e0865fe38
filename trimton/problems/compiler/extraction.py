"""Takes the failing step's input out of a compilation."""

from collections.abc import Iterator
from dataclasses import replace

from trimton.model.failure import Kind
from trimton.model.trial import Module, Trial
from trimton.problems.compiler.growth import watching
from trimton.problems.compiler.replayer import Replayer
from trimton.reduce.mlir.reproducer import Reproducer
from trimton.reduce.mlir.text import without_folders, without_locations

HANG_SHARE = 1 / 15  # of the limit. The step that hangs is known, and need only outlast its other runs in the pipeline


def kept_modules(failing: Trial, replayer: Replayer) -> Iterator[tuple[Reproducer, Module]]:
    """The shortest pipeline first. Text does not hold all of a module's state, so that one may not fail again."""
    for trial in _keeping_trials(replace(failing, keep_module=True), replayer):
        incident = replayer.finding.incident_in(replayer.runner.run(trial))
        if incident and (module := incident.module):
            yield Reproducer(without_folders(without_locations(module.text)), module.passes, replayer.record), module


def _keeping_trials(trial: Trial, replayer: Replayer) -> list[Trial]:
    # Line information is made of this machine's paths, and the last module cannot always be printed with it.
    plain = replace(trial, switches={**trial.switches, "TRITON_DISABLE_LINE_INFO": "1"})
    if replayer.finding.failure.kind is Kind.COMPILE_HANG:
        step = replayer.finding.incident.position
        # After MLIR, the step's input is the lowered code. To print a huge module at each pass would take minutes.
        is_after_mlir = bool(step and not step.pass_name)
        plain = replace(plain, details={**plain.details, "keep_whole_stage": is_after_mlir})
        return [watching(plain, step, HANG_SHARE * replayer.runner.options.hang_seconds)]
    return [plain, replace(trial, details={**trial.details, "keep_whole_stage": True})]
