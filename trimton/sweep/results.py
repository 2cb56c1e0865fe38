"""Which launch stands for a failure, when it is minimized or sent to a server."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trimton.model.case import Case
from trimton.model.options import Options
from trimton.model.trial import Incident
from trimton.sweep.claims import subject
from trimton.sweep.document import Group, Sweep
from trimton.sweep.running import Plan, Ran


def examples(group: Group, sweep: Sweep, ran: Sequence[Ran]) -> list[tuple[Ran, Incident]]:
    """One for each kernel. Those that the baseline lacks come first, and then those with a script."""
    chosen: dict[object, tuple[Ran, Incident]] = {}
    for _, each, incident in sorted(_candidates(group, sweep, ran), key=lambda each: (each[0], not each[2].launch)):
        chosen.setdefault(subject(incident.origin, None), (each, incident))
    return list(chosen.values())


def _candidates(group: Group, sweep: Sweep, ran: Sequence[Ran]) -> Iterator[tuple[bool, Ran, Incident]]:
    for cell, each in zip(sweep.cells, ran, strict=True):
        new = {
            subject(found.origin, None)
            for found in cell.failures
            if found.signature == group.signature and not found.is_known
        }
        for _, incident in each.seen.incidents:
            if incident.failure.signature == group.signature:
                yield subject(incident.origin, None) not in new, each, incident


def case_of(plan: Plan, ran: Ran, incident: Incident) -> tuple[Case, Options]:
    return replace(plan.case_for(ran.release, ran.target), seen=incident), plan.options_for(ran.release)
