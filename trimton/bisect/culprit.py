"""Where leaving a pass out avoids a miscompile, delivers that pass's input, and what it makes of it."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import replace

from trimton.model.observation import Code
from trimton.model.records import PassShown
from trimton.problems.bench import Bench
from trimton.reduce.mlir.reproducer import FILE_NAME, Reproducer
from trimton.reduce.mlir.text import without_folders, without_locations

MOST_CHANGED_LINES = 60
_VALUES = re.compile(r"%[\w$.#-]+")
_VALUES_AND_LAYOUTS = re.compile(rf"{_VALUES.pattern}|#\w+")


def show_pass(name: str, bench: Bench) -> None:
    problem, evidence = bench.problem, bench.job.evidence
    minimized, draft = problem.minimized, evidence.drafts[Code.MINIMIZED]
    [run] = bench.run_all([replace(minimized, details={**minimized.details, "shows_pass": name})])
    if not (change := run.facts.pass_change):
        return
    before, after = (without_folders(without_locations(text)) for text in (change.before, change.after))
    lines = list(changed_lines(before, after, _VALUES_AND_LAYOUTS)) or list(changed_lines(before, after, _VALUES))
    shown = [*lines[:MOST_CHANGED_LINES], *["..."] * (len(lines) > MOST_CHANGED_LINES)]
    comment = "".join(f"// {line}\n" for line in [f"What {name} changes:", *shown])
    text = str(Reproducer(comment + before, (change.pipeline,)))
    evidence.drafts[Code.MINIMIZED] = replace(draft, files={**draft.files, FILE_NAME: text})
    evidence.add(PassShown(name, *(sum(line.startswith(sign) for line in lines) for sign in "-+")))


def changed_lines(before: str, after: str, ignored: re.Pattern[str]) -> Iterator[str]:
    """A line in which names are only numbered anew has not changed."""
    old, new = before.splitlines(), after.splitlines()
    bare = [[ignored.sub("", line.strip()) for line in lines] for lines in (old, new)]
    for tag, start, stop, first, last in difflib.SequenceMatcher(None, bare[0], bare[1], autojunk=False).get_opcodes():
        if tag != "equal":
            yield from (f"-{line}" for line in old[start:stop])
            yield from (f"+{line}" for line in new[first:last])
