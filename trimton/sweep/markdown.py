"""A sweep as report.md, and as a step's summary on GitHub."""

from collections.abc import Iterable, Iterator

from trimton.report.markup import Code, Fence, Part, Prose, element, markdown
from trimton.report.origin import whereabouts
from trimton.sweep import wording
from trimton.sweep.document import Outcome, Sweep

SUMMARY_BYTES = 900_000  # GitHub drops a step's summary of more than 1 MiB


def to_markdown(sweep: Sweep) -> str:
    return "\n\n".join(map(markdown, _blocks(sweep))) + "\n"


def to_summary(sweep: Sweep) -> str:
    """As many whole blocks as fit."""
    room, kept = SUMMARY_BYTES, []
    for text in map(markdown, _blocks(sweep)):
        if (room := room - len(text.encode()) - 2) < 0:
            kept.append("The rest is in `report.md`.")
            break
        kept.append(text)
    return "\n\n".join(kept) + "\n"


def _blocks(sweep: Sweep) -> Iterator[Part]:
    yield from ("# Trimton sweep", element("strong", wording.headline(sweep)))
    yield from map(Prose, sweep.notes)
    for number, group in enumerate(sweep.failures, 1):
        yield element("p", f"## Failure {number}: ", Prose(group.title))
        yield Fence(group.message, "text")
        yield _list(wording.occurrence_lines(sweep.occurrences(group)))
        result = [f"Its result is in `{group.folder}/`."] if group.folder else []
        cases = (f"It is `{page}` on the server." for page in group.cases)
        yield Prose(" ".join([*whereabouts(group.origin), *result, *cases, *group.notes]))
    yield from _section("Incomplete", wording.gap_lines(sweep))
    yield from _section("Mended", wording.mended_lines(sweep))
    for title, gpus, rows in wording.matrices(sweep):
        head = element("tr", "Kernel", *map(Prose, gpus))
        # A table is split at bars before its code is read.
        body = (element("tr", Code(name.replace("|", "\\|")), *entries) for name, entries in rows)
        yield from (element("p", "## ", Prose(title)), element("table", head, *body))
    yield f"{wording.LEGEND} {wording.costs(sweep)}"
    yield from _section("Not reached in any cell", wording.unreached_lines(sweep))
    folded = {
        "Configs that an autotuner rules out": Outcome.RULED_OUT,
        "Errors that the program catches": Outcome.CAUGHT,
    }
    for title, outcome in folded.items():
        if lines := list(wording.variant_lines(sweep, outcome)):
            yield element("details", _list(lines), label=f"{title} ({len(lines)})")


def _section(title: str, lines: Iterable[str]) -> Iterator[Part]:
    if shown := list(lines):
        yield from (f"## {title}", _list(shown))


def _list(lines: Iterable[str]) -> Part:
    return element("ul", *(element("li", Prose(line)) for line in lines))
