"""Where a job's time went, and what each pass of the reducer cost and won."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Column, Table

from trimton.model.records import Searched
from trimton.model.result import Result


def show_stats(result: Result, searches: Iterable[Searched]) -> None:
    stages = Table("Stage", Column("Seconds", justify="right"), box=None)
    for stage, seconds in result.stages.items():
        stages.add_row(stage, f"{seconds:.2f}")
    Console().print("", stages)
    for search in searches:
        numbers = (Column(name, justify="right") for name in ("Trials", "Wins", "Removed", "Seconds"))
        table = Table("Pass", *numbers, box=None)
        for name, each in search.passes.items():
            if each.trials:
                table.add_row(name, str(each.trials), str(each.wins), str(each.removed), f"{each.seconds:.2f}")
        Console().print("", table)
