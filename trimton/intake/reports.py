"""A Case from text that is not a Python file: an issue, a log or an MLIR module."""

from dataclasses import replace

from trimton.intake.environment import UnclearEnvironment, read_environment
from trimton.intake.issue import find_script, without_script
from trimton.intake.left_out import left_out
from trimton.intake.lit import is_lit_test
from trimton.intake.logs import group_failures
from trimton.intake.parts import lit_case
from trimton.intake.python import as_utf8
from trimton.intake.reproducers import find_reproducers, has_module, is_module, leading_comments, module_target
from trimton.intake.scripts import script_case
from trimton.intake.snippets import fenced_blocks
from trimton.model.case import Case, Environment, Form, Hints
from trimton.model.errors import BadInput


class NoScript(BadInput):
    """The text has nothing to run, and shows no failure."""


def report_case(name: str, text: str, hints: Hints) -> Case:
    """A script says more than a reproducer, and a reproducer more than a traceback."""
    if script := find_script(name, text):
        said, text = left_out(text, script), without_script(text, script)
        case = script_case("repro.py", as_utf8(script).encode(), hints, report_text=text)
        case = replace(case, environment=case.environment.assuming(*said))
    elif reproducers := find_reproducers(text):
        case = _reproducer_case(name, reproducers, text, hints)
    elif is_lit_test(text):
        quoted = next((block.source for block in fenced_blocks(text) if is_lit_test(block.source)), None)
        case = lit_case(name, quoted, hints, without_script(text, quoted)) if quoted else lit_case(name, text, hints)
    elif is_module(text):
        case = module_case("module.mlir", text, hints)
    else:
        case = Case(Form.TRACEBACK, "report.txt", {"report.txt": text.encode()}, _understood(hints, text))
    failures = group_failures(text)
    if case.form == Form.TRACEBACK and not failures:
        raise NoScript(
            f"{name} holds no script, MLIR reproducer or traceback: add the script that fails, with its imports."
        )
    if case.form == Form.TRACEBACK and hints.pick > len(failures):
        raise BadInput(f"{name} has no failure number {hints.pick}: pick one from 1 to {len(failures)}.")
    return replace(case, reported=tuple(failures), occurrences=tuple(failures.values()), pick=hints.pick)


def module_case(name: str, text: str, hints: Hints) -> Case:
    if not has_module(text):
        raise BadInput(f"{name} holds no MLIR module: give the file that Triton wrote, whole.")
    if is_lit_test(text):
        return lit_case(name, text, hints)
    if not is_module(text) and (reproducers := find_reproducers(text)):
        return _reproducer_case(name, reproducers, text, hints)
    environment = _module_environment(text, leading_comments(text), hints)
    return Case(Form.MLIR, name, {name: text.encode()}, environment, pick=hints.pick)


def _reproducer_case(name: str, reproducers: list[str], text: str, hints: Hints) -> Case:
    count = len(reproducers)
    if hints.pick > count:
        raise BadInput(f"{name} has no reproducer number {hints.pick}: pick one from 1 to {count}.")
    files = {f"reproducer-{number}.mlir": module.encode() for number, module in enumerate(reproducers, 1)}
    environment = _module_environment(reproducers[hints.pick - 1], text, hints)
    if count > 1:
        choice = f"The log holds {count} distinct MLIR reproducers, and number {hints.pick} is used."
        environment = environment.assuming(choice)
    return Case(Form.MLIR, f"reproducer-{hints.pick}.mlir", files, environment, pick=hints.pick)


def _module_environment(module: str, text: str, hints: Hints) -> Environment:
    """A module that names its target was laid out for that one, whatever the text around it says."""
    target = None if hints.gpu else module_target(module)
    if not target:
        return read_environment(hints, text)
    environment = read_environment(replace(hints, gpu=target), text)
    source = f"The target {environment.targets[0].name} was read from the MLIR module."
    return environment.assuming(source)


def _understood(hints: Hints, text: str) -> Environment:
    """Nothing will be run, so an unclear environment is no reason to hold back the answer."""
    try:
        return read_environment(hints, text)
    except UnclearEnvironment as error:
        return error.understood.assuming(str(error))
