"""Tells what kind of thing the user gave, and makes a Case of it."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from trimton.errors import BadInput
from trimton.intake.case import Case, Form, Hints
from trimton.intake.environment import UnclearEnvironment, read_environment
from trimton.intake.imports import gather, outside_imports, read_module
from trimton.intake.limits import check_size, read_file
from trimton.intake.python import decode_python, form_of, header, parse_script


def read_case(path: Path, hints: Hints) -> Case:
    return _script(path.name, read_file(path), hints, path.parent)


def read_upload(name: str, content: bytes, hints: Hints) -> Case:
    name = PurePosixPath(name.replace("\\", "/")).name or "script.py"
    check_size(name, len(content))
    return _script(name, content, hints, None)


def read_text(text: str, hints: Hints) -> Case:
    return _script("script.py", text.encode(), hints, None)


def read_command(command: Sequence[str], hints: Hints) -> Case:
    if not command:
        raise BadInput("The command is empty: put it after --, as in `trimton minimize -- python train.py`.")
    return Case(Form.COMMAND, "", {}, read_environment(hints), command=tuple(command), pick=hints.pick)


def _script(name: str, content: bytes, hints: Hints, folder: Path | None) -> Case:
    source = decode_python(name, content)
    form = form_of(parse_script(name, source))
    modules = {name: read_module(name, content)}
    if folder:
        modules = gather(folder, modules)
    try:
        environment = read_environment(hints, header(source), outside_imports(modules))
    except UnclearEnvironment:
        environment = read_environment(hints, "", outside_imports(modules))
    return Case(form, name, {path: module.content for path, module in modules.items()}, environment, pick=hints.pick)
