"""The report: one screen that can be pasted into an issue. report.md, the comment and its preview share its blocks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from trimton.diagnosis.names import brief, describe
from trimton.masking.results import masked, masker_for, quoted_script
from trimton.model.failure import Failure
from trimton.model.result import Cell, Outcome, Result, Status
from trimton.model.tests import LIT_TEST, REGRESSION_TEST
from trimton.model.trial import TWO_LAUNCHES_NAME
from trimton.report import bisection, memory, verdicts
from trimton.report.commits import about_builds, suspect_blocks
from trimton.report.headline import headline, other_workarounds
from trimton.report.markup import Code, Element, Fence, Part, Prose, element, markdown
from trimton.report.origin import in_brief, whereabouts
from trimton.report.owner import likely_owner
from trimton.report.stack import stack_lines, stack_remarks
from trimton.report.tests import what_was_run

OPEN_LINES = 30  # a longer script is collapsed
OPEN_NOTES = 4
MESSAGE_LINES = 8
ATTACHED_CHARACTERS = 250_000  # the PTX of a kernel that hangs ptxas has megabytes
_ATTACHED = {
    "workaround.py": ("workaround.py", "python"),
    "minimized_torch.py": ("The torch operations that are enough", "python"),
    "reproducer.mlir": ("MLIR reproducer", "mlir"),
    "reproducer.ll": ("LLVM IR", "llvm"),
    "reproducer.ptx": ("PTX", "ptx"),
}
_TESTS = {LIT_TEST: ("Lit test", "mlir"), REGRESSION_TEST: ("Regression test", "python")}


def to_markdown(result: Result) -> str:
    too_long = (name for name in _ATTACHED if len(result.artifacts.get(name, "")) > ATTACHED_CHARACTERS)
    shown = masked(result)
    shown = replace(
        shown, artifacts={**shown.artifacts, **{name: f"Too long to show: see {name}." for name in too_long}}
    )
    for name in (REGRESSION_TEST, TWO_LAUNCHES_NAME):
        if script := shown.artifacts.get(name):
            shown = replace(shown, artifacts={**shown.artifacts, name: masker_for(result).quoted_script(script)})
    return markdown(element("div", *report_blocks(shown, quoted_script(result)))) + "\n"


def report_blocks(result: Result, script: str | None) -> Iterator[Part]:
    """`script` is shown in place of minimized.py. Nothing is masked here."""
    if script is not None:
        result = replace(result, artifacts={**result.artifacts, "minimized.py": script})
    yield from (*_verdict(result), *_memory(result))
    if result.status is Status.MINIMIZED:
        yield from (*_script(result), *_two_launches(result), *_overview(result), *_workarounds(result))
    yield from (*_remarks(result), *_stack(result), *suspect_blocks(result.bisection), *_bisection(result))
    yield from (*_attachments(result), *_tests(result))


def _verdict(result: Result) -> Iterator[Part]:
    failure, (advice, *history) = result.failure, headline(result) or [""]
    if advice:
        yield element("p", element("strong", Prose(advice)), *((" ", Prose(" ".join(history))) if history else ()))
    if failure and result.status is Status.MINIMIZED:
        summary = Prose(result.summary) if advice else element("strong", Prose(result.summary))
        # Where there is a blame, the summary gives it with its reason.
        owner = None if failure.blame else likely_owner(failure, result.origin)
        whose = (" Likely owner: ", element("strong", owner[0]), f" ({owner[1]}).") if owner else ()
        yield element("p", summary, *whose)
    else:
        yield element("p", Prose(result.summary))
    if failure and (lines := _own_words(failure)):
        yield Fence("\n".join(lines[:MESSAGE_LINES]), "text")
    if where := " ".join(whereabouts(result.origin)):
        yield element("p", Prose(where))


def _memory(result: Result) -> Iterator[Part]:
    if use := result.memory:
        yield element("p", Prose(memory.introduction(use)))
        cells = ((element("td", Prose(words)) for words in row) for row in memory.rows(use))
        yield element("table", *(element("tr", *row) for row in cells))
        yield from (element("p", Prose(words)) for words in memory.reuse(use))
    if result.nearest_fit:
        yield element("p", element("strong", Prose(memory.what_fits(result.nearest_fit))))


def _own_words(failure: Failure) -> list[str]:
    """The summary names the pass."""
    lines = failure.message.strip().splitlines()
    return [line for line in lines if not (failure.pass_name and line.startswith("Pipeline failed while executing"))]


def _script(result: Result) -> Iterator[Part]:
    if text := verdicts.without_header(result.artifacts.get(name := verdicts.main_file(result), ""), result):
        block, lines = Fence(text, "python" if name.endswith(".py") else "mlir"), len(text.splitlines())
        yield block if lines <= OPEN_LINES else element("details", block, label=f"{name}, {lines} lines")
    yield element("p", Prose(f"{verdicts.effort(result)} {verdicts.checks(result)}"))


def _two_launches(result: Result) -> Iterator[Part]:
    if text := result.artifacts.get(TWO_LAUNCHES_NAME):
        label = f"With the launch that writes the bad value: {TWO_LAUNCHES_NAME}"
        yield element("details", Fence(text, "python"), label=label)


def _overview(result: Result) -> Iterator[Part]:
    items = [element("li", Prose(words)) for words in (*about_builds(result.bisection), *bisection.overview(result))]
    links = [element("a", Prose(ends), label=link) for ends, link in bisection.commit_ranges(result.bisection)]
    if links:
        items.insert(0, element("li", "Commits: ", links[0], *(part for link in links[1:] for part in (", ", link))))
    if items:
        yield element("ul", *items)


def _bisection(result: Result) -> Iterator[Part]:
    found, parts = result.bisection, list[Part]()
    if len(found.releases) > 1:
        is_sentence = bisection.is_uniform(found.releases)
        row = element("p", Prose(bisection.in_a_sentence(found.releases, "releases")))
        parts.append(row if is_sentence else _table("Triton", found.releases))
    if len(found.targets) > bisection.MOST_NAMED and not bisection.is_uniform(found.targets):
        parts.append(_table("Target", found.targets))  # the overview may only have counted some
    if items := [*(element("li", Prose(words)) for words in bisection.findings(result)), *_cell_messages(result)]:
        parts.append(element("ul", *items))
    if parts:
        yield element("details", *parts, label="Bisection")


def _table(name: str, cells: Sequence[Cell]) -> Element:
    rows: list[list[Part]] = [[name, *(Prose(cell.value) for cell in cells)]]
    rows.append(["minimized", *(_outcome(cell.outcome) for cell in cells)])
    if sum(bool(cell.original) for cell in cells) > 1:
        rows.append(["original", *(_outcome(cell.original) for cell in cells)])
    return element("table", *(element("tr", *(element("td", part) for part in row)) for row in rows))


def _outcome(outcome: Outcome | None) -> Part:
    return element("strong", outcome) if outcome is Outcome.SAME else outcome or ""


def _workarounds(result: Result) -> Iterator[Part]:
    if others := other_workarounds(result):
        yield element("p", element("strong", "Workarounds"), ", each tried on the original launch:")
        yield element("ul", *(element("li", Prose(workaround.change)) for workaround in others))
    elif not result.workarounds and len(result.bisection.targets) > 1 and result.finished:
        yield element("p", "No workaround was found.")


def _remarks(result: Result) -> Iterator[Part]:
    items = [element("li", Prose(words)) for words in (*result.notes, *result.assumptions)]
    items += [
        element("li", "Also seen: ", Prose(describe(other) + in_brief(other.origin)), ": ", Code(brief(other)))
        for other in result.other_failures
    ]
    shown = len(items) if len(items) <= OPEN_NOTES + 1 else OPEN_NOTES
    if items:
        yield element("p", element("strong", "Notes"))
        yield element("ul", *items[:shown])
    if rest := items[shown:]:
        yield element("details", element("ul", *rest), label=f"{len(rest)} more notes")


def _stack(result: Result) -> Iterator[Part]:
    if result.stack:
        remarks = (element("p", Prose(words)) for words in stack_remarks(result))
        yield element("details", Fence("\n".join(stack_lines(result.stack)), "text"), *remarks, label="C++ stack")


def _cell_messages(result: Result) -> Iterator[Part]:
    """Wherever the words differ from those at the top."""
    places = defaultdict(list)
    cells = (*result.bisection.releases, *result.bisection.targets)
    own = {cell.message for cell in cells if cell.value in (result.triton, result.target)}
    for cell in cells:
        if cell.message.strip() and cell.message not in own:
            places[cell.outcome, cell.message].append(cell.value)
    for (outcome, words), values in places.items():
        yield element("li", Prose(", ".join(values)), f" ({outcome}): ", Code(words))


def _attachments(result: Result) -> Iterator[Part]:
    for name, (title, language) in _ATTACHED.items():
        if name in result.artifacts and name != verdicts.main_file(result):
            yield element("details", Fence(result.artifacts[name], language), label=title)


def _tests(result: Result) -> Iterator[Part]:
    tests = {test.name: test for test in result.tests}
    for name, (title, language) in _TESTS.items():
        if name in tests and name in result.artifacts:
            runs = element("p", Prose(what_was_run(tests[name], result)))
            yield element("details", runs, Fence(result.artifacts[name], language), label=f"{title}: {name}")
