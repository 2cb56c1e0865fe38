"""A run as the terminal shows it: progress on standard error, and the result on standard output."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import Progress as Display
from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.syntax import Syntax
from rich.text import Text

from trimton.diagnosis.names import brief, describe
from trimton.masking import mask_line
from trimton.masking.results import masked, masker_for
from trimton.model.progress import Progress, Step
from trimton.model.result import Result, Status
from trimton.report import bisection, memory, verdicts
from trimton.report.commits import commit_lines
from trimton.report.headline import headline, other_workarounds
from trimton.report.origin import in_brief, whereabouts
from trimton.report.stack import stack_in_brief, stack_remarks
from trimton.report.tests import what_was_run

SHOWN_LINES = 30
SHOWN_FRAMES = 3
LOG_SECONDS = 15  # between two lines about a long first run
_IN_PARTS = (Step.FETCH, Step.BISECT)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A terminal's text ends up in CI logs and in issues, and a script's output must not be able to steer it."""
    return _inert(mask_line(text))


def _inert(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


class LiveProgress:
    """One line that is redrawn on a terminal. In a log it is a line for each step, and for each download."""

    def __init__(self, shows_output: bool = False) -> None:
        self._shows_output = shows_output
        self._console = Console(stderr=True)
        columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
        self._display = Display(*columns, console=self._console, transient=True, disable=not self._console.is_terminal)
        self._task = self._display.add_task("Starting")
        self._logged: object = None
        self._quiet_until = 0.0
        self._answered: list[str] = []

    def __enter__(self) -> Self:
        self._display.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._console.is_terminal:
            self._display.stop()

    def show(self, progress: Progress) -> None:
        for line in progress.output.splitlines() if self._shows_output else ():
            self._console.print(printable(line), markup=False, highlight=False, soft_wrap=True)
        best, message = progress.best, printable(progress.message)
        if best and (best.memory or best.nearest_fit):
            self._answer(best)
        counts = f"{best.size_before} → {best.size_after} tokens, {progress.trials} trials · " if best else ""
        self._display.update(self._task, description=counts + message)
        topic = re.sub(r"\d+%|[\d.]+ MB", "", message) if progress.step in _IN_PARTS else progress.step
        is_due = progress.step is Step.REPRODUCE and progress.seconds >= self._quiet_until
        if not self._console.is_terminal and (topic != self._logged or is_due):
            self._logged, self._quiet_until = topic, progress.seconds + LOG_SECONDS
            self._console.print(f"{progress.step}: {message}", markup=False, highlight=False, soft_wrap=True)

    def _answer(self, best: Result) -> None:
        """What fills the memory, and what fits, are worth more than all that follows."""
        if len(lines := _memory_lines(best)) > len(self._answered):
            lines = _memory_lines(masked(best, keep_paths=True))
            for line in lines[len(self._answered) :]:
                self._console.print(printable(line), markup=False, highlight=False, soft_wrap=True)
            self._answered = lines


def _memory_lines(result: Result) -> list[str]:
    lines = []
    if use := result.memory:
        rows = memory.rows(use)
        size, what, shape = (max(len(row[column]) for row in rows) for column in range(3))
        table = (f"  {row[0]:>{size}}  {row[1]:{what}}  {row[2]:{shape}}  {row[3].replace('`', '')}" for row in rows)
        lines = [memory.introduction(use), *map(str.rstrip, table), *memory.reuse(use)]
    return [*lines, *([memory.what_fits(result.nearest_fit)] if result.nearest_fit else [])]


def show_result(result: Result, folder: Path) -> None:
    console, result = Console(soft_wrap=True), masked(result, keep_paths=True)
    style = "bold green" if result.status is Status.MINIMIZED else "bold yellow"
    if advice := " ".join(headline(result)):
        console.print(Text(printable(advice), style))
    console.print(Text(printable(result.summary), "" if advice else style))
    if result.failure and result.status is Status.MINIMIZED:
        _show_lines(console, [brief(result.failure)])
    if result.stack:
        _show_lines(console, [f"  {line}" for line in stack_in_brief(result.stack, SHOWN_FRAMES)])
        _show_lines(console, stack_remarks(result))
    _show_lines(console, [*whereabouts(result.origin), *_memory_lines(result)])
    if result.status is Status.MINIMIZED:
        _show_script(console, result)
        _show_lines(console, [f"{verdicts.effort(result)} {verdicts.checks(result)}"])
        _show_bisection(console, result)
        _show_lines(console, [""] * bool(result.tests))
        _show_lines(console, [f"{test.name}: {what_was_run(test, result)}" for test in result.tests])
    others = [
        f"Also seen: {describe(other)}{in_brief(other.origin)}: {brief(other)}" for other in result.other_failures
    ]
    _show_lines(console, [*others, *result.notes, *result.assumptions])
    console.print(Text(f"Wrote {printable(str(folder))}/", "dim"))


def _show_script(console: Console, result: Result) -> None:
    name = verdicts.main_file(result)
    script = verdicts.without_header(result.artifacts.get(name, ""), result)
    lines = _inert(masker_for(result).secrets(script)).splitlines()
    if len(lines) > SHOWN_LINES:
        lines[SHOWN_LINES:] = [f"# ... {len(lines) - SHOWN_LINES} more lines in {name}"]
    code = Syntax("", "python" if name.endswith(".py") else "llvm", theme="ansi_dark").highlight("\n".join(lines))
    console.print(Text("\n") + code)


def _show_bisection(console: Console, result: Result) -> None:
    links = [f"Commits from {ends}: {link}" for ends, link in bisection.commit_ranges(result.bisection)]
    if lines := [*links, *bisection.overview(result), *commit_lines(result.bisection)]:
        _show_lines(console, ["", *lines])
    if others := other_workarounds(result):
        console.print("\nWorkarounds, each tried on the original launch:", style="bold", highlight=False)
        _show_lines(console, [f"  {workaround.change}" for workaround in others])


def _show_lines(console: Console, lines: Iterable[str]) -> None:
    for line in lines:
        console.print(Text(printable(line)))
