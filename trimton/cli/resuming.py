"""`minimize --resume`: the result that a folder holds, and how the run that wrote it was started."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from trimton.cli.ledger import ARGUMENTS
from trimton.cli.ownership import DOCUMENT, is_plain_file
from trimton.intake.limits import read_file
from trimton.intake.text import decode
from trimton.model.errors import BadInput
from trimton.model.result import Result
from trimton.model.trial import SCRIPT_NAME
from trimton.reduce.mlir.reproducer import FILE_NAME
from trimton.report.document import ResultDocument

# A folder may be a stranger's, so nothing that widens the sandbox or names a program is taken from it.
_REMEMBERED = ("triton", "gpu", "requirements", "pick", "budget", "mlir", "bisect", "hang_seconds")


def earlier_result(folder: Path) -> Result | None:
    """None where a run ended before it had one."""
    if not is_plain_file(folder / DOCUMENT):
        return None
    names = (name for name in ("original.py", SCRIPT_NAME, FILE_NAME) if is_plain_file(folder / name))
    files = {name: _text(folder / name) for name in names}
    try:
        result = ResultDocument.read(json.loads(_text(folder / DOCUMENT))).to_result(files)
    except ValueError:
        raise BadInput(f"{folder / DOCUMENT} is not a result of `trimton minimize`, so it cannot be resumed.") from None
    return result if result.failure else None


def is_result_folder(path: Path) -> bool:
    return (path / ARGUMENTS.parent).is_dir() or ((path / DOCUMENT).is_file() and (path / "report.md").is_file())


def arguments_record(given: dict[str, Any]) -> bytes:
    """Empty for a command, a build or environment text, which are not for a folder to keep."""
    if not given["path"] or given["environment"] or os.path.lexists(given["triton"] or ""):
        return b""
    path = os.path.relpath(given["path"], given["out"].resolve())
    return json.dumps({"path": path, **{name: given[name] for name in _REMEMBERED}}).encode()


def with_remembered(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """What the command line leaves out is as it was in the run that wrote `folder`."""
    if not folder.exists():
        raise BadInput(f"There is no {folder} to resume. Name the folder that holds the result.")
    context = click.get_current_context()
    unsaid = [each for each in context.command.params if each.name in _REMEMBERED]
    unsaid = [each for each in unsaid if context.get_parameter_source(each.name or "") is ParameterSource.DEFAULT]
    with suppress(OSError, ValueError, KeyError, TypeError, click.BadParameter):
        record = json.loads((folder / ARGUMENTS).read_bytes())
        kept = {each.name or "": each.type_cast_value(context, record[each.name]) for each in unsaid}
        path = Path(os.path.relpath(folder.resolve() / record["path"]))
        if not (os.path.lexists(path) or os.path.lexists(str(path).partition("::")[0])):
            raise BadInput(
                f"{folder} was made from {path}, which is not there now. "
                f"Repeat the command that wrote it, with the input's new path and --resume --out {folder}."
            )
        is_out_said = context.get_parameter_source("out") is not ParameterSource.DEFAULT
        return given | kept | {"path": path, "out": given["out"] if is_out_said else folder}
    raise BadInput(f"{folder} does not say what it was made from. Repeat the command that wrote it, with --resume.")


def _text(path: Path) -> str:
    return decode(path.name, read_file(path))
