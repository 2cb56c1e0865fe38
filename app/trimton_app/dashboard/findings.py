"""The report's own sentences, for a case's page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from markupsafe import Markup

from trimton.model.result import Cell, Workaround
from trimton.report.commits import about_builds, suspect_parts
from trimton.report.document import ResultDocument
from trimton.report.headline import headline, other_workarounds
from trimton.report.stack import stack_lines, stack_remarks
from trimton.report.tests import what_was_run
from trimton_app.dashboard.comment import comment_html
from trimton_store.fixes import release_order


@dataclass(frozen=True)
class Findings:
    headline: Sequence[str] = ()
    workarounds: Sequence[Workaround] = ()
    stack: Sequence[str] = ()
    stack_remarks: Sequence[str] = ()
    builds: Sequence[str] = ()
    suspects: Markup = field(default_factory=Markup)
    tests: Mapping[str, str] = field(default_factory=dict)  # what was run of each


def findings_of(document: ResultDocument | None, releases: Sequence[Cell]) -> Findings:
    """`releases` has the case's retests too, so that the headline keeps up with releases newer than the result."""
    if not document:
        return Findings()
    result = document.to_result({})
    own = result.bisection.releases
    later = [cell for cell in releases if own and release_order(cell.value) > release_order(own[-1].value)]
    result = replace(result, bisection=replace(result.bisection, releases=(*own, *later)))
    return Findings(
        headline(result),
        other_workarounds(result),
        stack_lines(result.stack) if result.stack else (),
        stack_remarks(result),
        about_builds(result.bisection),
        Markup().join(map(comment_html, suspect_parts(result.bisection))),
        {test.name: what_was_run(test, result) for test in result.tests},
    )
