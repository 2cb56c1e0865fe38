"""A result that an earlier run supplies, and one that was cut short because its failure is known."""

import re
from collections.abc import Iterator
from dataclasses import MISSING, fields, replace

from trimton.model.evidence import Evidence
from trimton.model.failure import RUN_STAGE
from trimton.model.precedent import Known, NotResumed, Precedent
from trimton.model.records import Bisecting
from trimton.model.result import Bisection, Result
from trimton.report.claims import result as alone
from trimton.report.claims.notes import sentences
from trimton.report.claims.summary import summary_of
from trimton.reproduce.script import ORIGINAL_NAME

_DEFAULTS = {field.name: field.default for field in fields(Result) if field.default is not MISSING}
# That this run found nothing there is a finding too.
_ALWAYS_OWN = ("simulated", "trusted", "trouble", "assumptions", "other_failures", "origin")
_OF_ITS_REPORTER = re.compile(r" The report names torch .*")


def result_of(evidence: Evidence) -> Result:
    own = alone.result_of(evidence)
    if evidence.last(Known):
        return replace(own, summary=f"{own.summary} This failure is known, so it was not reduced.", finished=False)
    precedent = evidence.last(Precedent)
    return _joined(own, precedent, evidence) if precedent else own


def _joined(own: Result, precedent: Precedent, evidence: Evidence) -> Result:
    """What this run saw, and the precedent's word for the rest."""
    earlier = precedent.result
    # Its minimized.py is masked as far as it can be.
    earlier = replace(earlier, needs_secret=True, notes=tuple(_OF_ITS_REPORTER.sub("", each) for each in earlier.notes))
    if own.failure and own.failure.stage == RUN_STAGE:  # The files are the same, and it got further with them.
        notes = tuple(dict.fromkeys((*sentences(precedent, evidence), *earlier.notes)))
        return replace(earlier, assumptions=own.assumptions, trials=own.trials, seconds=own.seconds, notes=notes)
    unseen = (name for name, empty in _DEFAULTS.items() if getattr(own, name) == empty and name not in _ALWAYS_OWN)
    joined = replace(own, **{name: getattr(earlier, name) for name in unseen})
    # Cells and workarounds cite observations by position, so the run that bisected comes first.
    first, second = (own, earlier) if evidence.last(Bisecting) else (earlier, own)
    offset = len(own.observations) if first is own else 0
    is_verified = precedent.is_same_script or first is own
    joined = replace(
        joined,
        failure=own.failure and earlier.failure and replace(own.failure, message=earlier.failure.message),
        origin=earlier.origin
        if precedent.is_same_script and earlier.origin and earlier.origin.operations
        else own.origin,
        artifacts={
            **earlier.artifacts,
            **{name: text for name, text in own.artifacts.items() if first is own or name == ORIGINAL_NAME},
        },
        tests=tuple(
            replace(each, observations=tuple(at + offset for at in each.observations)) for each in earlier.tests
        ),
        trials=own.trials + earlier.trials * precedent.is_own,
        seconds=own.seconds + earlier.seconds * precedent.is_own,
        size_after=earlier.size_after,
        finished=own.finished and earlier.finished,
        observations=first.observations + second.observations,
        bisection=first.bisection,
        workarounds=tuple(
            each if is_verified else replace(each, verified_on_original=False) for each in first.workarounds
        ),
        notes=tuple(dict.fromkeys(own.notes + earlier.notes)),
    )
    return replace(joined, summary=" ".join([summary_of(evidence, joined), *_provisos(earlier, own)]))


def _provisos(earlier: Result, own: Result) -> Iterator[str]:
    if earlier.confirmed < earlier.confirmation_runs and not own.confirmation_runs:
        yield f"The failure comes and goes: it showed in {earlier.confirmed} of {earlier.confirmation_runs} runs."
    if not earlier.finished:
        yield "The run that reduced it was incomplete."


@sentences.register
def _precedent(precedent: Precedent, evidence: Evidence) -> Iterator[str]:
    if precedent.is_own:
        return
    has_its_bisection = precedent.result.bisection != Bisection() and not evidence.last(Bisecting)
    taken = "result, with its bisection," if has_its_bisection else "result"
    yield f"An earlier case had the same failing launch, toolchain and target, so its {taken} is used here."
    if not precedent.is_same_script:
        yield "That case had another script: what it saw of a whole script was not checked on this one."


@sentences.register
def _not_resumed(_record: NotResumed, _evidence: Evidence) -> Iterator[str]:
    yield "The minimized result could not be made to fail again, so it was not bisected here."


@sentences.register
def _in_the_headline(_record: Known, _evidence: Evidence) -> Iterator[str]:
    return iter(())
