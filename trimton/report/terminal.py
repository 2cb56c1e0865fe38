"""A run as the terminal shows it: progress on standard error, and the result on standard output."""

import re
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import Progress as Display
from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.syntax import Syntax
from rich.text import Text

from trimton.progress import Progress, Step
from trimton.report import verdicts
from trimton.report.result import Result, Status

SHOWN_LINES = 80
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A script's output must not be able to steer the terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


class LiveProgress:
    """One line that is redrawn on a terminal. In a log it is a line for each step, and for each download."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
        self._display = Display(*columns, console=self._console, transient=True, disable=not self._console.is_terminal)
        self._task = self._display.add_task("Starting")
        self._logged: object = None

    def __enter__(self) -> Self:
        self._display.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._console.is_terminal:
            self._display.stop()

    def show(self, progress: Progress) -> None:
        best, message = progress.best, printable(progress.message)
        counts = f"{best.size_before} → {best.size_after} tokens, {progress.trials} trials · " if best else ""
        self._display.update(self._task, description=counts + message)
        topic = re.sub(r"\d+%|[\d.]+ MB", "", message) if progress.step is Step.FETCH else progress.step
        if not self._console.is_terminal and topic != self._logged:
            self._logged = topic
            self._console.print(f"{progress.step}: {message}", markup=False, highlight=False, soft_wrap=True)


def show_result(result: Result, folder: Path) -> None:
    console = Console(soft_wrap=True)
    console.print(Text(printable(result.summary), "bold green" if result.status is Status.MINIMIZED else "bold yellow"))
    if result.status is Status.MINIMIZED:
        _show_script(console, result)
    for line in (*_facts(result), *result.notes, *result.assumptions):
        console.print(Text(printable(line)))
    console.print(Text(f"Wrote {printable(str(folder))}/", "dim"))


def _show_script(console: Console, result: Result) -> None:
    name = "minimized.py" if "minimized.py" in result.artifacts else "reproducer.mlir"
    lines = printable(result.artifacts.get(name, "")).splitlines()
    if len(lines) > SHOWN_LINES:
        lines[SHOWN_LINES:] = [f"# ... {len(lines) - SHOWN_LINES} more lines in {name}"]
    code = Syntax("", "python" if name.endswith(".py") else "llvm", theme="ansi_dark").highlight("\n".join(lines))
    console.print(Text("\n") + code)


def _facts(result: Result) -> list[str]:
    lines = [f"Also seen: {verdicts.describe(other)}: {verdicts.headline(other)}" for other in result.other_failures]
    if result.status is Status.MINIMIZED:
        effort = (
            f"{result.size_before} → {result.size_after} tokens in {result.trials} trials and {result.seconds:.0f} s"
        )
        lines.insert(0, f"{effort}{'' if result.finished else ', cut short'}. {verdicts.checks(result)}")
    return lines
