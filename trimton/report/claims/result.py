"""The whole result, from the evidence as it stands."""

from dataclasses import replace

from trimton.model.case import Form
from trimton.model.evidence import Evidence
from trimton.model.failure import Failure
from trimton.model.observation import Code, Purpose
from trimton.model.records import Diagnosis, Draft, FirstRun, Stopped, Vanished
from trimton.model.result import Result, Status
from trimton.model.stack import Stack
from trimton.probe.launches import Origin
from trimton.report.claims.bisection import bisection_of, control_of
from trimton.report.claims.coverage import was_interpreted
from trimton.report.claims.environment import assumptions_of
from trimton.report.claims.loose_ends import loose_end
from trimton.report.claims.memory import fit_of, memory_of
from trimton.report.claims.notes import notes_of
from trimton.report.claims.observations import observations_of
from trimton.report.claims.summary import status_of, summary_of
from trimton.report.claims.tests import written_tests
from trimton.report.claims.workarounds import workarounds_of


def result_of(evidence: Evidence) -> Result:
    case, drafts, first = evidence.case, evidence.drafts, evidence.last(FirstRun)
    status, diagnosis = status_of(evidence), evidence.last(Diagnosis)
    given, main = (drafts.get(code, Draft({})) for code in (Code.ORIGINAL, Code.MINIMIZED))
    failure, others = _failures(evidence, main, status)
    workarounds, workaround_files = workarounds_of(evidence)
    result = Result(
        status,
        "",
        *_setting(evidence),
        simulated=not (diagnosis.on_card if diagnosis and diagnosis.failure else first and first.card),
        is_interpreted=was_interpreted(evidence),
        failure=failure,
        other_failures=others,
        origin=_origin(evidence),
        stack=evidence.last(Stack) if evidence.failure else None,
        memory=memory_of(evidence),
        nearest_fit=fit_of(evidence),
        tests=tuple(written_tests(evidence)),
        artifacts={name: text for each in drafts.values() for name, text in each.files.items()} | workaround_files,
        size_before=given.size,
        size_after=main.size,
        trials=evidence.trials,
        seconds=evidence.seconds,
        stages=evidence.stages,
        finished=not loose_end(evidence),
        trouble=stopped.trouble.message if (stopped := evidence.last(Stopped)) and stopped.trouble else None,
        confirmed=main.confirmation.same if main.confirmation else 0,
        confirmation_runs=main.confirmation.runs if main.confirmation else 0,
        control=control_of(evidence) if main.confirmation else None,
        bisection=bisection_of(evidence),
        workarounds=workarounds,
        observations=observations_of(evidence),
        assumptions=assumptions_of(evidence),
        notes=notes_of(evidence),
        trusted=case.trusted,
        needs_secret=any(not each.same for each in evidence.observed(Purpose.MASKED)),
    )
    summary = summary_of(evidence, result)
    return replace(result, summary=summary, notes=tuple(note for note in result.notes if note not in summary))


def _setting(evidence: Evidence) -> tuple[str | None, str | None]:
    """The release and the target. A release that cannot read a log's module is not the one that failed."""
    environment = evidence.case.environment
    if first := evidence.last(FirstRun):
        return None if first.run.trouble else first.release, first.trial.target.name
    if evidence.case.form is Form.TRACEBACK:
        return environment.triton, environment.targets[0].name if environment.targets else None
    return None, None


def _failures(evidence: Evidence, main: Draft, status: Status) -> tuple[Failure | None, tuple[Failure, ...]]:
    diagnosis, reported = evidence.last(Diagnosis), evidence.case.reported
    if diagnosis and diagnosis.failure:
        return main.failure or diagnosis.failure, diagnosis.others
    if vanished := evidence.last(Vanished):
        return None, (vanished.failure, *filter(None, [vanished.instead]))
    if status is Status.NEEDS_SCRIPT:
        at = evidence.case.pick - 1 if evidence.case.form is Form.TRACEBACK else 0
        return reported[at], reported[:at] + reported[at + 1 :]
    return None, reported if evidence.case.form is Form.MLIR else ()


def _origin(evidence: Evidence) -> Origin | None:
    """At run time only the kernel is known: the launch that goes wrong need not be one that was compiled."""
    diagnosis, first = evidence.last(Diagnosis), evidence.last(FirstRun)
    if not (diagnosis and diagnosis.failure and first):
        return None
    origins = [each.origin for each in first.run.facts.launches if each.origin.kernel == diagnosis.failure.kernel]
    return diagnosis.origin or next((replace(each, caller=None, test=None, config={}) for each in origins), None)
