"""What each record gives a reader to know, in the order in which it was found."""

from collections.abc import Iterator, Sequence
from functools import singledispatch

from trimton.diagnosis.names import describe, headline
from trimton.model import records
from trimton.model.case import Form
from trimton.model.evidence import Evidence
from trimton.model.failure import RUN_STAGE, Failure
from trimton.model.observation import Code, Doubt, Observation, Purpose
from trimton.model.records import FirstRun, Reason
from trimton.model.stack import Stack
from trimton.model.tests import WrittenTest
from trimton.model.trial import INTERPRET
from trimton.report.bisection import listed
from trimton.report.claims.bisection import bisection_of, control_of
from trimton.report.claims.loose_ends import is_closed
from trimton.report.claims.omissions import OMISSIONS
from trimton.report.claims.summary import EXIT_CHARACTERS
from trimton.toolchains.allowed import SETTING

MOST_LEFT_OUT = 5


def notes_of(evidence: Evidence) -> tuple[str, ...]:
    """Once a card has run the script, what the simulated GPU left open is beside the point."""
    log = evidence.records
    start = next((at for at, each in enumerate(log) if isinstance(each, FirstRun) and each.card), 0)
    if evidence.last(records.Vanished):  # and once the failure is gone, so is how its reduction went
        log = [each for each in log[start:] if isinstance(each, FirstRun)]
        start = 0
    said = (sentence for record in log[start:] for sentence in sentences(record, evidence))
    return tuple(dict.fromkeys((*_tally(evidence), *said, *_untried_targets(evidence))))


def caption(evidence: Evidence, failure: Failure, findings: Sequence[object]) -> list[str]:
    first = evidence.last(FirstRun)
    assert first
    remarks = [sentence for finding in findings for sentence in sentences(finding, evidence)]
    title = f"Triton {first.release} on {first.trial.target.name}: {describe(failure)}"
    return [title, *(remarks if failure.stage == RUN_STAGE else [headline(failure)])]


@singledispatch
def sentences(record: object, _evidence: Evidence) -> Iterator[str]:
    raise NotImplementedError(f"There is no wording for {type(record).__name__}.")


def _tally(evidence: Evidence) -> Iterator[str]:
    case = evidence.case
    if case.form in (Form.MLIR, Form.TRACEBACK) and len(case.reported) > 1:
        pairs = zip(case.reported, case.occurrences, strict=True)
        counts = "; ".join(f"{count} of {describe(failure)}" for failure, count in pairs)
        yield f"The report shows {len(case.reported)} distinct failures: {counts}."


def _untried_targets(evidence: Evidence) -> Iterator[str]:
    """The first target of a list that fails ends the first runs, and only bisection goes on to the others."""
    named = [target.name for target in evidence.case.environment.targets]
    tried = {each.target for each in evidence.all(records.CleanRun)} | {
        each.target for each in evidence.all(Observation)
    }
    tried |= {each.trial.target.name for each in evidence.all(FirstRun)}
    untried = [name for name in named if name not in tried]
    if evidence.failure and evidence.last(FirstRun) and len(named) > len(untried) > 0:
        yield f"It was not tried on {listed(untried)}, since it fails on an earlier GPU of the list."


@sentences.register
def _first_run(first: FirstRun, evidence: Evidence) -> Iterator[str]:
    run, target = first.run, first.trial.target.name
    if ours := run.facts.generated_by:
        theirs = evidence.case.environment.reported_torch
        differs = theirs and theirs.split(".")[:2] != ours.split(".")[:2]
        other = f" The report names torch {theirs}, which may generate others." if differs else ""
        yield f"The kernels of `torch.compile` are those that torch {ours} generates.{other}"
    if first.card:
        reported = evidence.all(FirstRun)[0].trial.target.name
        other = f", whose architecture ({target}) is not the report's ({reported})" if reported != target else ""
        yield f"It ran on a real {first.card}{other}."
        return
    if run.facts.assumed_device:
        yield 'No fixture `device` came with the tests, so it was taken to be "cuda".'
    if run.facts.assumed_one_rank:
        yield "The script expects a launcher such as torchrun, so it was run as rank 0 of 1."
    if run.facts.asks_for_interpreter:
        yield "The script sets TRITON_INTERPRET=1, so nothing is compiled. Remove that line."
    yield from (each.message for each in run.left_out[:MOST_LEFT_OUT])
    if len(run.left_out) > MOST_LEFT_OUT:
        yield f"{len(run.left_out) - MOST_LEFT_OUT} more tests could not run."
    if run.incidents and evidence.case.command and first.trial.action != INTERPRET:
        yield "The command ran once. In all later runs its failing launch stands for the original."
    if run.incidents and run.facts.capture_error and not run.incidents[0].launch:
        yield f"The launch could not be taken out of the script: {run.facts.capture_error[:EXIT_CHARACTERS]}"
    if not run.incidents and run.facts.exit_message and (lines := run.output.strip().splitlines()):
        yield f"The last line of its output: {lines[-1][:EXIT_CHARACTERS]}"


@sentences.register
def _clean_run(clean: records.CleanRun, evidence: Evidence) -> Iterator[str]:
    if evidence.failure:
        if not ((first := evidence.last(FirstRun)) and first.trial.target.name == clean.target):
            yield f"On {clean.target} nothing failed{' as far as it could be simulated' if clean.run.gaps else ''}."
    else:
        yield from (gap.message for gap in clean.run.gaps if not is_closed(gap, evidence))


@sentences.register
def _in_the_headline(_record: records.Stopped | records.Vanished, _evidence: Evidence) -> Iterator[str]:
    return iter(())


@sentences.register
def _in_a_block_of_its_own(_record: Stack | WrittenTest, _evidence: Evidence) -> Iterator[str]:
    return iter(())


@sentences.register
def _diagnosis(diagnosis: records.Diagnosis, evidence: Evidence) -> Iterator[str]:
    first, failure = evidence.last(FirstRun), diagnosis.failure
    if not failure or diagnosis is not evidence.last(records.Diagnosis):
        return
    if failure.of_any_kernel:
        [name] = evidence.drafts[Code.MINIMIZED].files
        yield f"{name} is that trivial kernel. Yours was not reduced: run it again where this one works."
    elif diagnosis.is_interpreted and failure.stage != RUN_STAGE:
        yield "The script reaches the failing launch only once the interpreter has computed what earlier kernels write."
    elif first and first.card and not diagnosis.on_card:
        yield "Only that run reached the failing launch, which was then reduced on a simulated GPU."


@sentences.register
def _observation(seen: Observation, _evidence: Evidence) -> Iterator[str]:
    if seen.code is Code.OTHER_MODULES:
        advice = "" if seen.same == seen.runs else " Pick another by its number."
        yield f"{seen.same} of the {seen.runs} reproducers that were replayed fail in this same way.{advice}"
    elif seen.purpose is Purpose.MASKED and seen.same:
        yield "A secret in the script is masked with X. The masked script fails the same way."
    elif seen.purpose is Purpose.MASKED:
        yield (
            "The failure depends on a value that looks like a secret, so the script's own file keeps it: "
            "read that before you share it. In a report it is masked."
        )


@sentences.register
def _omission(omission: records.Omission, _evidence: Evidence) -> Iterator[str]:
    yield OMISSIONS[omission.reason].format(omission.detail)


@sentences.register
def _slow_step(slow: records.SlowStep, _evidence: Evidence) -> Iterator[str]:
    yield f"The original is also slow to compile: {slow.failure.message}."


@sentences.register
def _generated(_code: records.GeneratedCode, _evidence: Evidence) -> Iterator[str]:
    yield "The kernel is one that `torch.compile` generated, and its code stands for the original."


@sentences.register
def _frozen(_kernel: records.FrozenKernel, _evidence: Evidence) -> Iterator[str]:
    yield "On other releases the generated kernel stands for the original. Their own torch may generate another."


@sentences.register
def _started(start: records.Started, _evidence: Evidence) -> Iterator[str]:
    if start.kernels_only:
        yield OMISSIONS[Reason.HOST_CODE_KEPT]
    if not start.is_standalone:
        yield "The minimized script is not standalone: run it beside the original's other files."


@sentences.register
def _control(sought: records.ControlSought, evidence: Evidence) -> Iterator[str]:
    draft = evidence.drafts.get(Code.MINIMIZED)
    if sought is not evidence.last(records.ControlSought) or not (draft and draft.confirmation) or control_of(evidence):
        return
    starts = (each for each in evidence.observed(Purpose.CONTROL) if each.code is not Code.STEP_INPUT)
    troubles = [each.verdict.detail for each in starts if each.verdict.doubt is Doubt.TROUBLE]
    if not sought.finished:
        reason = "There was no time to find a target or release where the original works"
    elif troubles:
        reason = f"Some targets or releases could not be tried ({troubles[-1][:EXIT_CHARACTERS].rstrip('.')})"
    else:
        reason = "No target or release was found on which both the original and the result work"
    yield f"{reason}, so the result was not shown to be a valid program."


@sentences.register
def _searched(search: records.Searched, _evidence: Evidence) -> Iterator[str]:
    for name, error in search.broken.items():
        yield f"Trimton's own pass {name} broke on this script and was skipped: {error!r}"


@sentences.register
def _lowered(step: records.LoweredStep, _evidence: Evidence) -> Iterator[str]:
    if step.was_run:
        yield f"The failing command is `{step.command}`."
    else:
        yield f"Triton calls LLVM as a library. The nearest command, which was not run, is `{step.command}`."


@sentences.register
def _release_limit(limit: records.ReleaseLimit, _evidence: Evidence) -> Iterator[str]:
    yield from (f"{SETTING} names {word}, which is no release that can be had." for word in limit.unknown)
    if limit.leaves_some_out:
        yield f"{SETTING} limits the releases, so a boundary may lie at one that is not listed."


@sentences.register
def _bisecting(bisecting: records.Bisecting, evidence: Evidence) -> Iterator[str]:
    fixed = bisection_of(evidence).first_fixed
    shown = [each for each in evidence.observed(Purpose.CONTROL, Code.STEP_INPUT) if each.release == fixed]
    if shown and not shown[0].passes:
        why = "cannot read it" if shown[0].verdict.doubt else "fails on it too, even unreduced"
        yield f"reproducer.mlir does not show the fix: {fixed} {why}."
    if bisecting.launch_runs_alone:
        yield "Parameters and workarounds were tried on the failing program of the original launch, run alone."
    short, full = bisecting.hang_seconds or (0, 0)
    if short != full:
        what = "a kernel" if evidence.failure and evidence.failure.stage == RUN_STAGE else "a compiler step"
        yield f"Bisection stopped {what} after {short:.3g} s, not {full:g} s: there, same means that slow."
