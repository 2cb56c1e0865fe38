"""The sentences about a failure at run time."""

from collections.abc import Iterator

from trimton.diagnosis.detections import deed
from trimton.diagnosis.names import difference
from trimton.model.evidence import Evidence
from trimton.model.records import PassShown
from trimton.model.trial import PASSING_NAME
from trimton.problems.device import findings
from trimton.problems.device.comparison import Comparison
from trimton.problems.device.divergence import UNREACHED
from trimton.report.bisection import listed
from trimton.report.claims.interpreted import OVERFLOWS
from trimton.report.claims.notes import sentences
from trimton.report.claims.omissions import UNREDUCED


@sentences.register
def _long_launch(launch: findings.LongLaunch, _evidence: Evidence) -> Iterator[str]:
    yield f"Launch {launch.number} of the kernel ran for {launch.seconds:g} s."


@sentences.register
def _faulting(operation: findings.FaultingOperation, _evidence: Evidence) -> Iterator[str]:
    found = operation.fault
    yield f"In program {found.place.program} of the original, `{found.place.line}` {deed(found)}."


@sentences.register
def _crashing(crash: findings.Crashing, _evidence: Evidence) -> Iterator[str]:
    if crash.overflows:
        yield OVERFLOWS
    if crash.stands_in:
        yield "Alone, this access does not crash the GPU, so it is not shown to be what stopped the original."
    if crash.needs_sanitizer:
        yield "Run it as `PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer python minimized.py`."


@sentences.register
def _clean(_clean: findings.CleanInInterpreter, _evidence: Evidence) -> Iterator[str]:
    yield "The minimized kernel was checked: it ends, and every access is in bounds."


@sentences.register
def _difference(seen: findings.Difference, _evidence: Evidence) -> Iterator[str]:
    words, doubt = difference(seen.found), "but not when that program runs alone, which points at a race or at atomics"
    yield f"{words[:-1]}, {doubt}, {UNREDUCED}" if seen.only_in_company else words


@sentences.register
def _first_difference(first: findings.FirstDifference, _evidence: Evidence) -> Iterator[str]:
    how = f"one of its values is {first.found.actual:g} on the GPU, and {first.found.expected:g} in the interpreter"
    if UNREACHED in (first.found.expected, first.found.actual):
        how = f"only the {'GPU' if first.found.expected == UNREACHED else 'interpreter'} gets there"
    yield f"In the original, the first statement that was seen to differ is `{first.statement}`: {how}."


@sentences.register
def _pass_shown(shown: PassShown, _evidence: Evidence) -> Iterator[str]:
    yield (
        f"reproducer.mlir is the input of `{shown.name}`, without which the failure goes. "
        f"The pass removes {shown.removed} lines and adds {shown.added}, which the file's first comment shows."
    )


@sentences.register
def _hazards(hazards: findings.Hazards, _evidence: Evidence) -> Iterator[str]:
    if hazards.names:
        yield f"That need not be the compiler's fault, because of this: {'; '.join(hazards.names)}."


@sentences.register
def _nearby(launch: findings.NearbyLaunch, _evidence: Evidence) -> Iterator[str]:
    if launch.change:
        yield f"The minimized kernel passes, as the original does, when {launch.change}."
    else:
        yield "No nearby launch was found that passes."


@sentences.register
def _shrunk(inputs: findings.ShrunkInputs, _evidence: Evidence) -> Iterator[str]:
    if inputs.is_cut:
        yield "Statements were cut only where the check then compared the same wrong values."
    if inputs.lines:  # the script is still long, so the reader is shown where to look
        yield f"The inputs were shrunk, to {listed([f'`{line.strip()}`' for line in inputs.lines])}."
    if inputs.passing_change:
        yield f"The minimized script passes when {inputs.passing_change}: see {PASSING_NAME}."


@sentences.register
def _comparison(comparison: Comparison, evidence: Evidence) -> Iterator[str]:
    launch = comparison.launch
    if launch.fault:
        yield from sentences(findings.FaultingOperation(launch.fault), evidence)
    elif race := launch.race:
        yield (
            f"This is a race, not a miscompile: in `{race.place.line}`, program {race.place.program} {race.verb} "
            f"program {race.other}, at element {race.element} of `{race.subject}`."
        )
    elif launch.error:
        yield f"The interpreter could not check {launch.kernel} ({launch.error}), so nobody is blamed."


@sentences.register
def _checked(check: findings.CheckedInInterpreter, _evidence: Evidence) -> Iterator[str]:
    if check.fails:
        yield "With the interpreter's results the check fails too, so the kernel or its reference is at fault."
    elif check.fails is None:
        yield f"The check could not be run on the interpreter's results ({check.obstacle}), so nobody is blamed."
    else:
        yield (
            "With the interpreter's results the check passes. No launch was seen to differ from the GPU's by more than "
            "rounding can explain, so nobody is blamed."
        )
