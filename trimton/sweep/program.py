"""The command that a PATH stands for: `python` for a script, and `pytest` for tests or a folder."""

import os
import sys
from pathlib import Path

from trimton.intake import read_case
from trimton.model.case import Form
from trimton.model.errors import BadInput


def file_of(path: Path) -> Path:
    """Without the name of a test."""
    return path if os.path.lexists(path) else Path(str(path).partition("::")[0])


def home_of(place: Path, project: Path | None) -> Path:
    """The folder to run in: the current one, unless `place` lies outside it or in a project of its own."""
    here = Path.cwd()
    if place.is_relative_to(here) and (not project or here.is_relative_to(project)):
        return here
    return project or (place if os.path.isdir(place) else place.parent)  # noqa: PTH112


def command_for(path: Path, home: Path) -> tuple[str, ...]:
    file, whole = file_of(path), str(path.absolute())
    if not os.path.isdir(file):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        case = read_case(file)
        if file.suffix != ".py" or not case.trusted:
            raise BadInput(
                f"A sweep runs your own .py file, folder of tests or command, and {file} is none. "
                "`trimton minimize` takes notebooks, issues, logs and other people's code."
            )
        if case.form is not Form.PYTEST and file == path:
            return sys.executable, whole
    # Given no path, pytest follows the project's `testpaths`.
    return sys.executable, "-m", "pytest", *[whole] * (path.resolve() != home)
