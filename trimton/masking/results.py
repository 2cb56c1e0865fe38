"""A result as others may see it. Every renderer starts from here, before any text is cut or set as Markdown."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace

from trimton.diagnosis.essence import essence_of
from trimton.masking import Masker
from trimton.model.boundary import Boundary
from trimton.model.failure import Failure
from trimton.model.result import Cell, Result
from trimton.model.trial import Run, Trial
from trimton.probe.launches import Origin, SourceLine
from trimton.probe.memory_use import MemoryUse

_IR = (".mlir", ".ttir", ".ttgir", ".ll", ".ptx")
_Mask = Callable[[str], str]


def masker_for(result: Result) -> Masker:
    messages = [failure.message for failure in (result.failure, *result.other_failures) if failure]
    words = "\n".join([result.summary, *messages, *result.notes, *result.assumptions])
    masker = Masker.learning_from([words, *result.artifacts.values()])
    return masker.sparing(result.artifacts.get("minimized.py", ""))


def masked(result: Result, *, keep_paths: bool = False) -> Result:
    masker, found = masker_for(result), result.bisection
    mask = masker.line if keep_paths else functools.partial(_prose, masker)
    return replace(
        result,
        summary=mask(result.summary),
        trouble=result.trouble and mask(result.trouble),
        failure=result.failure and masked_failure(result.failure, masker),
        other_failures=tuple(masked_failure(failure, masker) for failure in result.other_failures),
        origin=result.origin and _origin(result.origin, functools.partial(_prose, masker)),
        memory=result.memory and _memory(result.memory, functools.partial(_prose, masker)),
        artifacts={name: _file(masker, name, text, result.needs_secret) for name, text in result.artifacts.items()},
        bisection=replace(
            found,
            releases=_cells(found.releases, mask),
            builds=_cells(found.builds, mask),
            boundaries=tuple(_boundary(each, mask) for each in found.boundaries),
            targets=_cells(found.targets, mask),
            passes=_cells(found.passes, mask),
        ),
        workarounds=tuple(replace(each, change=mask(each.change)) for each in result.workarounds),
        assumptions=tuple(map(mask, result.assumptions)),
        notes=tuple(map(mask, result.notes)),
    )


def quoted_script(result: Result) -> str | None:
    """minimized.py as a report shows it: without the paths, and any secret, that the file itself must keep."""
    text = masked(result).artifacts.get("minimized.py")
    return text and masker_for(result).quoted_script(text)


def masked_failure(failure: Failure, masker: Masker) -> Failure:
    """Its essence is the one that the masked script gives, so that the two can be compared."""
    given, essence = failure.message, failure.essence
    message = masker.secrets(given)
    # An essence has lost a URL's form, a string's quotes and a token's digits, so no scan would find a secret in it.
    for line, safe in zip([given, *given.split("\n")], [message, *message.split("\n")], strict=True):
        essence = essence.replace(essence_of(line), essence_of(safe)) if line != safe else essence
    for secret in masker.find(given):
        essence = essence.replace(given[secret.start : secret.end], message[secret.start : secret.end])
    origin = failure.origin and _origin(failure.origin, functools.partial(_prose, masker))
    return replace(failure, message=_prose(masker, message), essence=masker.in_place(essence), origin=origin)


def masked_run(trial: Trial, run: Run) -> Run:
    """To be compared with a failure that was read from result.json."""
    sources = (content.decode(errors="replace") for content in trial.files.values())
    masker = Masker.learning_from([*sources, *(each.failure.message for each in run.incidents)])
    incidents = (replace(each, failure=masked_failure(each.failure, masker)) for each in run.incidents)
    return replace(run, incidents=tuple(incidents))


def _origin(origin: Origin, mask: _Mask) -> Origin:
    def line(source: SourceLine | None) -> SourceLine | None:
        return source and replace(source, code=mask(source.code))

    return replace(
        origin,
        source=line(origin.source),
        caller=line(origin.caller),
        failing=line(origin.failing),
        test=origin.test and mask(origin.test),
        operations=tuple(replace(each, source=line(each.source)) for each in origin.operations),
    )


def _memory(use: MemoryUse, mask: _Mask) -> MemoryUse:
    def line(source: SourceLine | None) -> SourceLine | None:
        return source and replace(source, code=mask(source.code))

    buffers = [replace(each, source=line(each.source), caller=line(each.caller)) for each in use.buffers]
    return replace(use, buffers=buffers)


def _boundary(boundary: Boundary, mask: _Mask) -> Boundary:
    suspects = tuple(replace(each, subject=mask(each.subject)) for each in boundary.suspects)
    return replace(boundary, suspects=suspects, unread=boundary.unread and mask(boundary.unread))


def _cells(cells: Iterable[Cell], mask: _Mask) -> tuple[Cell, ...]:
    return tuple(replace(cell, message=mask(cell.message)) for cell in cells)


@functools.lru_cache(maxsize=256)
def _prose(masker: Masker, text: str) -> str:
    return masker.prose(text)


@functools.lru_cache(maxsize=16)
def _file(masker: Masker, name: str, text: str, needs_secret: bool) -> str:
    """A script's paths stay: it must fail as it was seen to, and must touch no other file than its author meant."""
    if name.endswith(_IR):
        return masker.ir(text)
    if not name.endswith(".py"):
        return masker.in_place(text)
    text = text if needs_secret and name == "minimized.py" else masker.secrets(text, is_python=True)
    return text if name == "original.py" else masker.comments(text)
