"""A sweep as the terminal shows it."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from trimton.report.terminal import printable
from trimton.sweep import wording
from trimton.sweep.document import Outcome, Sweep

LOG_COLUMNS = 200
MOST_LINES = 20  # of one list
_STYLES = {"FAILS": "bold red", "known": "yellow", "not reached": "dim"}


def show_sweep(sweep: Sweep, folder: Path) -> None:
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else LOG_COLUMNS
    for title, gpus, rows in wording.matrices(sweep):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in (title, *gpus):
            table.add_column(_text(name), overflow="fold")
        for name, entries in rows:
            table.add_row(_text(name), *(Text(each, style=_style(each)) for each in entries))
        console.print(table, "")
    for number, group in enumerate(sweep.failures, 1):
        console.print(_text(f"{number}. {group.title}: {group.message}", "bold"), soft_wrap=True)
        places = [f"{folder / group.folder}/"] if group.folder else []
        _show(console, "", [*wording.occurrence_lines(sweep.occurrences(group)), *places, *group.cases, *group.notes])
    _show(console, "Incomplete", wording.gap_lines(sweep))
    _show(console, "Mended", wording.mended_lines(sweep))
    _show(console, "Caught by the program", wording.variant_lines(sweep, Outcome.CAUGHT))
    _show(console, "Not reached in any cell", wording.unreached_lines(sweep))
    for line in (*sweep.notes, f"{wording.costs(sweep)} The report is {folder / 'report.md'}."):
        console.print(_text(line), soft_wrap=True)
    console.print(_text(wording.headline(sweep), "bold red" if sweep.exit_code else "bold green"), soft_wrap=True)


def _show(console: Console, title: str, lines: Iterable[str]) -> None:
    if not (shown := list(islice(lines, MOST_LINES + 1))):
        return
    if title:
        console.print(Text(title, style="bold"))
    for line in (*shown[:MOST_LINES], *["More are in the report."] * (len(shown) > MOST_LINES)):
        console.print(_text(f"- {line}"), soft_wrap=True)
    console.print()


def _text(line: str, style: str = "") -> Text:
    return Text(printable(wording.one_line(line)), style=style)


def _style(entry: str) -> str:
    return next((style for start, style in _STYLES.items() if entry.startswith(start)), "")
