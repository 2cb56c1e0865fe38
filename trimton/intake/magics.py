"""IPython's magics and shell escapes, as typed or as nbconvert writes them, turned into plain Python."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from trimton.intake.limits import check_size
from trimton.intake.python import line_end, parsed
from trimton.probe.request import STAND_IN

_TARGET = r"^(?P<margin>[ \t]*+)(?:(?P<target>[\w.]++(?:, ?[\w.]++)*+) ?= ?)?"
# The name is not followed by `=` or the like, as that of one of MLIR's values or aliases is.
MAGIC = re.compile(
    rf"{_TARGET}(?:(?P<sign>%%?)(?P<name>[a-z_]\w*+)(?![\w#:,)-]| =)"
    r"|!!? ?(?![\w.]++ = )(?=[\w./~$(])|(?=pip3? install )"
    r"|(?P<help>\?\??[\w.]++$|[\w.]++\?\??$))(?P<rest>(?:.*\\\n)*+.*+)",
    re.MULTILINE,
)
_CALL = re.compile(rf"{_TARGET}(?P<call>get_ipython\(\)\.\w++\(.*+)", re.MULTILINE)
_EXPORTED = re.compile(r"^(?:# In\[[\d ]*+\]:|get_ipython\(\)\.)", re.MULTILINE)
# These run a statement. Each has the letters of its options that take a value.
_RUNS = {"time": "", "timeit": "nrpv", "prun": "DlsT", "lprun": "fDTu", "memit": "rti", "capture": ""}
_SHELLS = ("bash", "sh", "shell", "script", "sx", "system")
_WITHOUT_EFFECT = ("autoreload", "config", "load_ext", "matplotlib", "pinfo", "pinfo2", "reload_ext", "xmode")
_SETS_NAMES = ("%run", "%store", "%pylab", "%load", "%aimport", "%%cython", "%%cython_inline")
_TIMING = (
    "__import__('types').SimpleNamespace(average=1.0, best=1.0, worst=1.0, stdev=0.0, timings=[1.0], all_runs=[1.0], "
    "loops=1, repeat=1)"
)
_SETTING = re.compile(r"(?P<name>\w++)(?: *+=| ) *+(?P<value>[^${]*+)")
_RUNS_FILE = re.compile(
    r"(?P<settings>(?:\w++=\S*+ ++)*+)(?:python[\d.]*+(?: -u| -m pytest)?|pytest)(?: ++-[qsvx]++)*+ ++"
    r"(?P<file>[\w./-]+\.py)(?P<arguments>(?: ++[\w./=:,-]++)*+)(?: ++2>&1)?"
)


@dataclass
class Cells:
    """What the cells that were translated so far did beside running Python."""

    files: dict[str, str] = field(default_factory=dict)  # that they wrote
    commands: list[str] = field(default_factory=list)  # for a shell
    left_out: list[str] = field(default_factory=list)  # each by its first word
    _inlined: int = 0

    def translate(self, cell: str) -> str:
        """A line stays at its number, up to the first that stands for a whole cell or file."""
        return "".join(self._lines(cell))

    def _lines(self, cell: str) -> Iterator[str]:
        position = 0
        while position < len(cell):
            if (found := _CALL.match(cell, position)) and (magic := _called(found["call"])):
                yield self._python(found["margin"], found["target"], *magic)
            elif found := MAGIC.match(cell, position):
                name = found["name"] or ("pinfo" if found["help"] else "!")
                is_whole = found["sign"] == "%%"
                body = None if not is_whole else "" if name in _RUNS else cell[found.end() + 1 :]
                yield self._python(found["margin"], found["target"], name, found["rest"].replace("\\\n", " "), body)
                if is_whole and name not in _RUNS:
                    return
                yield "\n" * found[0].count("\n")
            else:
                yield cell[position : (position := line_end(cell, position))]
                continue
            position = found.end() + 1

    def _python(self, margin: str, target: str | None, name: str, line: str, body: str | None) -> str:
        known = len(self.left_out)
        if body is not None:
            python = self._cell(name, line.strip(), body)
            keeps_output = "--out" in line or "--err" in line or (name == "capture" and _without_options(name, line))
            return f"{STAND_IN}{python}" if keeps_output or f"%%{name}" in _SETS_NAMES else python
        statement = self._statement(name, line.strip(), may_inline=not margin and not target)
        is_missed = any(each in _SETS_NAMES for each in self.left_out[known:])
        if target and name == "time":
            statement = f"{target} = {statement}"
        elif target:  # what a command printed, or a measurement
            statement = "; ".join(filter(None, [statement, f"{target} = {_TIMING if name == 'timeit' else '[]'}"]))
            is_missed = True
        statement = statement or ("pass" if margin else "")
        return f"{margin}{f'{statement}  {STAND_IN}'.lstrip() if is_missed else statement}\n"

    def _cell(self, name: str, line: str, body: str) -> str:
        if name in _RUNS:
            return f"{_without_options(name, line) if name in ('timeit', 'prun') else ''}\n{self.translate(body)}"
        path = posixpath.normpath(line.rpartition(" ")[2].strip("'\""))
        if name in ("writefile", "file") and re.fullmatch(r"\w[\w./-]{0,200}", path):
            self.files[path] = (self.files.get(path, "") if line.startswith(("-a ", "--append ")) else "") + body
        else:
            self.commands += body.replace("\\\n", " ").split("\n") if name in _SHELLS else []
            self.left_out.append(f"%%{name}")
        return "\n"

    def _statement(self, name: str, line: str, may_inline: bool) -> str:
        if name in _RUNS:
            return _without_options(name, line)
        if name in ("env", "set_env") and (setting := _SETTING.fullmatch(line)):
            return _setting(setting["name"], setting["value"])
        command = {"!": line, "run": f"python {line.removeprefix('-i ')}"}.get(name, f"{name} {line}")
        run = _RUNS_FILE.fullmatch(command)
        if run and may_inline and posixpath.normpath(run["file"]) in self.files:
            return self._in_place(run)
        if run and name == "run":
            return (
                f"{_arguments(run)}; import runpy; globals().update(runpy.run_path({run['file']!r}, None, '__main__'))"
            )
        if name not in _WITHOUT_EFFECT:
            self.commands.append(command)
            program = next((word for word in line.split() if "=" not in word), "")[:40]
            self.left_out.append(f"!{program}" if name == "!" else f"%{name}")
        return ""

    def _in_place(self, run: re.Match[str]) -> str:
        source = self.files[posixpath.normpath(run["file"])]
        self._inlined += len(source)
        check_size("What the notebook runs", self._inlined)
        settings = [_setting(*word.split("=", 1)) for word in run["settings"].split()]
        return "\n".join([*settings, *([_arguments(run)] if run["arguments"] else []), source])


def translated(source: str) -> tuple[str, Cells]:
    """Python that is meant for `python` stays as it is, even if it asks whether IPython is there."""
    cells = Cells()
    is_exported = bool(_EXPORTED.search(source))
    if not is_exported and not (MAGIC.search(source) and not parsed(source)):
        return source, cells
    return as_script(cells.translate(source), cells), cells


def as_script(source: str, cells: Cells) -> str:
    """Cells are compiled one by one, and have `display`. Where they only write a file, that file is the script."""
    written = [text for path, text in cells.files.items() if path.endswith(".py")]
    if written and not re.search(r"(?m)^[^#\s]", source):
        return written[-1]
    future = re.compile(r"(?m)^from __future__ import [\w, ]++$")
    opening = list(dict.fromkeys(future.findall(source)))
    if re.search(r"(?<![\w.])display\(", source) and not re.search(r"(?:def|import.*) display\b", source):
        opening.append("display = print")
    return "".join(f"{line}\n" for line in opening) + future.sub("", source)


def _called(call: str) -> tuple[str, str, str | None] | None:
    match (tree := parsed(call)) and tree.body:
        case [ast.Expr(ast.Call(ast.Attribute(attr=method), arguments))]:
            match method, [each.value if isinstance(each, ast.Constant) else None for each in arguments]:
                case "system" | "getoutput", [str(command)]:
                    return "!", command, None
                case "run_line_magic", [str(name), str(line)]:
                    return name, line, None
                case "run_cell_magic", [str(name), str(line), str(body)]:
                    return name, line, body
                case "magic", [str(line)]:  # before IPython 6
                    return *line.partition(" ")[::2], None
    return None


def _without_options(name: str, line: str) -> str:
    valued = f"-[a-zA-Z]*?[{_RUNS[name]}] *+\\S++|" if _RUNS[name] else ""
    return re.sub(rf"^(?:(?:{valued}--?[a-zA-Z][\w-]*+)(?: ++|$))*+", "", line)


def _setting(name: str, value: str) -> str:
    return f"import os; os.environ[{name!r}] = {value.strip()!r}"


def _arguments(run: re.Match[str]) -> str:
    return f"import sys; sys.argv = {[run['file'], *run['arguments'].split()]!r}"
