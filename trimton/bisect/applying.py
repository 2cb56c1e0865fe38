"""Makes a trial run as it would once its user had applied a workaround. The files stay as they are."""

import ast
import contextlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from trimton.bisect.remedies import source_changes
from trimton.bisect.workaround_module import is_in_module, module_for
from trimton.model.change import (
    DEFAULT,
    Configuration,
    DroppedConfigs,
    Fix,
    Measure,
    Remedy,
    Role,
    parts_of,
)
from trimton.model.trial import Trial
from trimton.probe.kernel_source import bare_source
from trimton.probe.request import FLEX_ATTENTION
from trimton.reduce.edit import splice
from trimton.reduce.python.program import Program

_MUST_MEET = ("overrides", "blocks", "sources")


def applied(fix: Fix, trial: Trial, functions: Collection[str], release: str) -> Trial:
    """`functions` are the failing kernel and its helpers."""
    switches, details = dict(trial.switches), dict(trial.details)
    asked: dict[str, Any] = {"overrides": {}, "blocks": [], "unset_switches": []}
    in_module = [part for part in parts_of(fix) if is_in_module(part) or isinstance(part, DroppedConfigs)]
    for part in (part for part in parts_of(fix) if part not in in_module):
        match part:
            case Configuration(kernel, settings):
                for each in settings:
                    value = None if each.value == DEFAULT else int(each.value)
                    if each.role is Role.BLOCK_SIZE and kernel != FLEX_ATTENTION:  # only where it has that size
                        asked["blocks"].append([kernel, each.name, int(each.own), value])
                    else:
                        asked["overrides"].setdefault(kernel, {})[each.name] = value
            case Remedy(Measure.SET_SWITCH, code):
                name, _, switches[name] = code.partition("=")
            case Remedy(Measure.UNSET_SWITCH, name):
                asked["unset_switches"].append(name)
            case Remedy():
                # Also where it is empty: the trial must then be seen to have changed nothing.
                details["sources"] = dict(_edited_sources(part, trial, functions, release))
    asked["preamble"] = module_for(in_module) if in_module else ""
    details |= {name: value for name, value in asked.items() if value}
    return replace(trial, switches=switches, details=details)


def must_meet_a_launch(trial: Trial) -> bool:
    """Such a change does not reach `triton.compile`, or a kernel whose source is not among the files."""
    return any(name in trial.details for name in _MUST_MEET)


def _edited_sources(
    remedy: Remedy, trial: Trial, functions: Collection[str], release: str
) -> Iterator[tuple[str, str]]:
    for kernel in (each for each in _kernels_in(trial) if each.name in functions):
        program = Program(f"{ast.unparse(kernel)}\n")
        for edit in (edit for change, edit in source_changes(program, release) if change == remedy):
            yield bare_source(kernel), bare_source(ast.parse(splice(program.text, [edit])).body[0])


def _kernels_in(trial: Trial) -> Iterator[ast.FunctionDef]:
    for content in (content for name, content in trial.files.items() if name.endswith(".py")):
        with contextlib.suppress(SyntaxError, ValueError):  # then it was not imported either
            yield from Program(f"{ast.unparse(ast.parse(content))}\n").kernels
