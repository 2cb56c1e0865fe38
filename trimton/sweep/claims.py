"""From what the cells showed to the sweep's document, in which every text is masked."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from trimton.diagnosis.names import brief, describe
from trimton.masking import Masker
from trimton.masking.results import masked_failure
from trimton.model.failure import Failure
from trimton.model.trial import Incident
from trimton.probe.launches import Origin, SourceLine
from trimton.sweep.document import Cell, Gap, Group, Kernel, Occurrence, Sweep
from trimton.sweep.running import STOPPED, Ran

GAP_CHARACTERS = 600
_Mask = Callable[[str], str]


def sweep_of(ran: Sequence[Ran]) -> Sweep:
    incidents = [incident for each in ran for _, incident in each.seen.incidents]
    texts = [text for each in incidents for text in (each.failure.message, each.launch or "")]
    masker = Masker.learning_from(dict.fromkeys([*texts, *(gap.message for each in ran for gap in each.seen.gaps)]))
    mask = functools.cache(lambda text: masker.prose(_encodable(text)))
    cells = tuple(_cell(each, masker, mask, is_idle=not any(other.seen.kernels for other in ran)) for each in ran)
    sweep = Sweep(1, cells, was_stopped=any(gap.message == STOPPED for each in ran for gap in each.seen.gaps))
    groups = {each.failure.signature: each for each in reversed(incidents)}
    ordered = (groups[signature] for signature in dict.fromkeys(each.failure.signature for each in incidents))
    failures = tuple(_group(each, sweep, masker) for each in ordered)
    return replace(sweep, failures=failures, not_reached=tuple(_not_reached(ran, masker, mask)))


def subject(origin: Origin | None, test: str | None) -> tuple[str, str]:
    """What failed, in words that outlast an edit of its file."""
    return (origin.source.file if origin.source else "", origin.kernel) if origin else ("", test or "")


def _cell(ran: Ran, masker: Masker, mask: _Mask, is_idle: bool) -> Cell:
    seen = ran.seen
    failures: dict[object, Occurrence] = {}
    for test, incident in seen.incidents:
        signature, failure = incident.failure.signature, _masked(incident, masker)
        first = Occurrence(signature, brief(failure), failure.origin)
        known = failures.setdefault(identity := (signature, subject(incident.origin, test)), first)
        if test and mask(test) not in known.tests:
            failures[identity] = replace(known, tests=(*known.tests, mask(test)))
    gaps = [Gap(mask(gap.message)[:GAP_CHARACTERS], gap.test and mask(gap.test)) for gap in seen.gaps]
    # A GPU's tests may all be skipped on purpose, but not those of every GPU.
    if not (seen.kernels or gaps or failures) and (is_idle or "skipped" not in seen.tests.values()):
        gaps.append(Gap("No kernel was launched."))
    return Cell(
        ran.target.name,
        ran.label,
        ran.release.asked,
        ran.target.shared_memory,
        tuple(_kernel(each, masker, mask) for each in sorted(seen.kernels, key=lambda kernel: kernel.identity)),
        tuple(failures.values()),
        tuple(gaps),
        {mask(test): state for test, state in seen.tests.items()},
        seen.compiled,
        seen.cached,
        round(seen.seconds, 2),
    )


def _masked(incident: Incident, masker: Masker) -> Failure:
    if origin := incident.origin:
        lines = {name: _line(getattr(origin, name), masker) for name in ("source", "caller", "failing")}
        origin = replace(origin, test=origin.test and _encodable(origin.test), **lines)  # type: ignore[arg-type]
    return masked_failure(
        replace(incident.failure, message=_encodable(incident.failure.message), origin=origin), masker
    )


def _line(line: SourceLine | None, masker: Masker) -> SourceLine | None:
    """Its file must still be found, so only a secret goes from that."""
    return line and SourceLine(masker.secrets(_encodable(line.file)), line.line, masker.prose(_encodable(line.code)))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _kernel(kernel: Kernel, masker: Masker, mask: _Mask) -> Kernel:
    variants = tuple(replace(each, message=each.message and mask(each.message)) for each in kernel.variants)
    return replace(kernel, source=_line(kernel.source, masker), variants=variants)


def _group(incident: Incident, sweep: Sweep, masker: Masker) -> Group:
    failure = _masked(incident, masker)
    group = Group(incident.failure.signature, failure.kind, describe(failure), brief(failure), failure.origin)
    found = list(sweep.occurrences(group))
    tests = dict.fromkeys(test for _, each in found for test in each.tests)
    return replace(group, cells=tuple(dict.fromkeys(cell.name for cell, _ in found)), tests=tuple(tests))


def _not_reached(ran: Sequence[Ran], masker: Masker, mask: _Mask) -> Iterator[Kernel]:
    reached = {kernel.source for each in ran for kernel in each.seen.kernels}.union(*(each.seen.called for each in ran))
    defined = {origin.source: origin.kernel for each in ran for origin in each.seen.defined}
    kernels = (Kernel(name, source) for source, name in defined.items() if source not in reached)
    return (_kernel(each, masker, mask) for each in sorted(kernels, key=lambda kernel: kernel.identity))
