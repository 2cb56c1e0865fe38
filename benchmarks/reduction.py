"""How small Trimton's results are, and what they cost. docs/benchmarks.md gives the method."""

import math
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from benchmarks import corpus, later_stages, measurement, peers, scaling
from benchmarks.corpus import Sample
from benchmarks.runs import NoResult
from trimton.model.errors import TrimtonError


class Report:
    """Prints Markdown tables a row at a time, so that a run that is interrupted loses nothing."""

    def __init__(self) -> None:
        self.has_faults = False

    def table(
        self, columns: Sequence[str], work: Mapping[str, Callable[[], Any]], summary: Callable[[list], Iterable[str]]
    ) -> list:
        _print_row(columns)
        _print_row(["---"] * len(columns))
        rows = [row for name, measure in work.items() if (row := self._row(name, measure))]
        missing = [f"{len(work) - len(rows)} gave no result, and are in no figure"] if len(rows) < len(work) else []
        click.echo("\n".join(["", *summary(rows), *missing, ""]))
        return rows

    def _row(self, name: str, measure: Callable[[], Any]) -> Any:
        try:
            row = measure()
        except (NoResult, TrimtonError) as error:
            _print_row([name, " ".join(str(error).split())])
            self.has_faults = True
            return None
        _print_row(row.cells())
        self.has_faults |= bool(row.faults)
        return row


def _print_row(cells: Iterable[object]) -> None:
    click.echo(f"| {' | '.join(map(str, cells))} |")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(corpus.simulated_names()), metavar="[CASE]...")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Keep each result in this folder.")
@click.option("--held-out", is_flag=True, help="Use the cases that the reducer was not tuned on.")
@click.option("--full", is_flag=True, help="Run each case again with MLIR reduction and bisection.")
@click.option("--scaling", "generated", is_flag=True, help="Use generated kernels of 200 and 2,000 statements.")
@click.option("--peers", "with_peers", is_flag=True, help="Run Shrink Ray and pysource-minimize on the named cases.")
@click.option("--budget", type=click.FloatRange(min=1), help="Stop each run, a peer's too, after so many seconds.")
def main(
    names: tuple[str, ...],
    out: Path | None,
    held_out: bool,
    full: bool,
    generated: bool,
    with_peers: bool,
    budget: float | None,
) -> None:
    if generated and names:
        raise click.UsageError("--scaling makes its own kernels: name no cases.")
    if with_peers:
        _prepare_peers(names)
    out = (out or Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory()))).resolve()
    out.mkdir(parents=True, exist_ok=True)
    report, flags = Report(), [f"--budget={budget}"] if budget else []

    samples = _samples(
        names or [each for each in corpus.simulated_names() if corpus.is_held_out(each) == held_out], generated, out
    )
    work = {each.name: partial(measurement.measure, each, out, flags) for each in samples}
    reduced = report.table(measurement.COLUMNS, work, scaling.summary if generated else measurement.summary)
    if full:
        work = {each.sample.name: partial(later_stages.measure, each, out, flags) for each in reduced}
        report.table(later_stages.COLUMNS, work, later_stages.summary)
    if with_peers:
        attempt = partial(peers.attempt, out=out, most_seconds=budget or math.inf)
        work = {f"{each.sample.name}, {p}": partial(attempt, p, each) for each in reduced for p in peers.PACKAGES}
        report.table(peers.COLUMNS, work, peers.summary)
    sys.exit(report.has_faults)


def _samples(names: Sequence[str], generated: bool, out: Path) -> list[Sample]:
    if generated:
        return [scaling.generate(length, out) for length in scaling.LENGTHS]
    return [corpus.load(name) for name in names]


def _prepare_peers(names: Sequence[str]) -> None:
    if not names:
        raise click.UsageError("--peers takes twenty times as long as Trimton: name the cases to run.")
    try:
        peers.install()
    except NoResult as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
