"""A retest, inside the engine's process. Its result has one cell, which is judged as a bisection's is."""

import threading
from dataclasses import replace

from trimton import pipeline
from trimton.model.case import Case, Form
from trimton.model.evidence import Evidence
from trimton.model.failure import RUN_STAGE, Failure, Kind
from trimton.model.observation import PASSES, Doubt, Verdict
from trimton.model.options import Options
from trimton.model.progress import Listener
from trimton.model.records import FirstRun, InterpretedRun, Omission, Reason
from trimton.model.result import Bisection, Result
from trimton.problems.compiler.verdicts import classify, unfinished
from trimton.problems.interpreted.verdicts import classify as classify_interpreted
from trimton.report.claims.bisection import cell
from trimton.runner.job import open_job


def run_retest(case: Case, expected: Failure, options: Options, listener: Listener, stop: threading.Event) -> Result:
    with open_job(case, options, pipeline.REPORTER, listener, stop) as job:
        pipeline.run(job)
    return replace(job.result(), bisection=Bisection((cell(job.runner.release, verdict_of(expected, job.evidence)),)))


def verdict_of(expected: Failure, evidence: Evidence) -> Verdict:
    """Only a run that got through the place of the failure passes."""
    first = evidence.last(FirstRun)
    assert first
    run = first.run
    if run.incidents or (expected.stage != RUN_STAGE and evidence.case.form is not Form.MLIR):
        return classify(expected, run)
    if doubt := unfinished(run):
        return doubt
    if expected.stage != RUN_STAGE:
        return PASSES
    if not first.card and (interpreted := evidence.last(InterpretedRun)):
        return classify_interpreted(expected, interpreted.run)
    if not (first.card and run.facts.launched):
        return Verdict.unavailable(Doubt.NOT_LAUNCHED)
    unwatched = [each.detail for each in evidence.all(Omission) if each.reason is Reason.NO_SANITIZER]
    if unwatched and expected.kind is Kind.SANITIZER:
        return Verdict.unavailable(Doubt.NO_SANITIZER, unwatched[0])
    return PASSES
