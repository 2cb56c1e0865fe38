"""The sentences about what the checking interpreter found, and what it ruled out."""

from collections.abc import Iterator

from trimton.diagnosis.detections import deed
from trimton.diagnosis.names import headline
from trimton.model.evidence import Evidence
from trimton.model.records import FirstRun, InterpretedRun
from trimton.probe.detections import Clue, Coverage, DetectedFault, LoadedValue, SharedIndex, WrongValues
from trimton.probe.launches import SourceLine
from trimton.probe.reports import Race
from trimton.problems.device.findings import Source
from trimton.report.claims.coverage import amount, ruled_out
from trimton.report.claims.notes import sentences

OVERFLOWS = "An offset overflows 32 bits."


@sentences.register
def _detected(detected: DetectedFault, evidence: Evidence) -> Iterator[str]:
    found = detected.fault
    reason = f", where `{detected.untrue}` does not hold" if detected.untrue else ""
    yield f"It happens in program {found.place.program} of the original{reason}."
    if "32-bit overflow" in detected.hazards:
        yield OVERFLOWS
    if detected.loaded:
        yield from _loaded(detected.loaded)
    if found.overrun and not found.is_wild:
        yield "That is undefined behaviour, and need not crash a card: it may land in another tensor or in unused room."
    yield from _until_then(evidence)


@sentences.register
def _source(source: Source, _evidence: Evidence) -> Iterator[str]:
    detected = source.detected
    program = detected.fault.place.program
    if detected.loaded or detected.untrue:
        reason = f", where `{detected.untrue}` does not hold" if detected.untrue else ""
        yield f"Trimton's interpreter, with its own random numbers, meets it in program {program}{reason}."
    if detected.loaded:
        yield from _loaded(detected.loaded)


def _loaded(loaded: LoadedValue) -> Iterator[str]:
    by = f" by {_quoted(loaded.line)}" if loaded.line else ""
    place = f"element {loaded.element:,} of `{loaded.subject}`"
    yield f"That depends on the value `{loaded.value}`, loaded{by} from {place}."
    if writer := loaded.writer:
        what = "it" if writer.value == loaded.value else f"a value as far out, `{writer.value}`,"
        who = f"program {writer.program} of the kernel `{writer.name}`" if writer.program else f"`{writer.name}`"
        yield f"The first to write {what} was {who}{f', in {_quoted(writer.line)}' if writer.line else ''}."


@sentences.register
def _wrong(wrong: WrongValues, evidence: Evidence) -> Iterator[str]:
    yield from _differences(wrong)
    if wrong.clue:
        yield _clue(wrong.clue)
    else:
        yield f"`{wrong.origin.kernel}` is only the last kernel behind them. The reference may be the wrong one."
    yield from _until_then(evidence)


def _differences(wrong: WrongValues) -> Iterator[str]:
    where = f"In {_quoted(wrong.check)}" if wrong.check else "In the script's check"
    yield (
        f"{where}, {wrong.count:,} elements of a tensor of shape `{list(wrong.shape)}` differ by more than rounding "
        f"can explain. At `{list(wrong.worst)}` it compares {wrong.values[0]} with {wrong.values[1]}."
    )
    shared = [
        *map(_shared, wrong.shared),
        *([f"the value {wrong.common_value} on one side"] * bool(wrong.common_value)),
    ]
    if shared and wrong.count > 1:
        yield f"They all have {', and '.join(shared)}."


def _shared(index: SharedIndex) -> str:
    if index.first == index.last:
        return f"the index {index.first} on axis {index.axis}"
    steps = f" in steps of {index.step}" if index.step > 1 else ""
    return f"an index from {index.first} to {index.last}{steps} on axis {index.axis}"


def _clue(clue: Clue) -> str:
    line = _quoted(clue.line) if clue.line else "the kernel"
    if clue.race:
        return f"Programs race: {_race(clue.race)}. On a card the outcome may differ from run to run."
    return {
        "padding": f"Lanes that `{clue.subject}` masks off reach the reduction in {line}, and change its result.",
        "not finite": f"The first value that is not finite arises in {line}.",
        "outside view": f"In {line}, an access leaves the view `{clue.subject}` for other elements of its storage.",
    }[clue.kind]


def _race(race: Race) -> str:
    other = f"program {race.other}" if race.other else "other programs"
    return (
        f"in `{race.place.line}`, program {race.place.program} {race.verb} {other}, "
        f"at element {race.element:,} of `{race.subject}`"
    )


def _until_then(evidence: Evidence) -> Iterator[str]:
    if (first := evidence.last(FirstRun)) and (coverage := first.run.facts.coverage):
        yield f"The interpreter executed {amount(coverage)}."


@sentences.register
def _nothing_found(interpreted: InterpretedRun, _evidence: Evidence) -> Iterator[str]:
    run = interpreted.run
    yield from filter(None, [ruled_out(interpreted)])  # where the headline has something else to say
    if seen := run.facts.coverage:
        yield from _limits(seen)
    if wrong := run.facts.wrong_values:
        yield from _differences(wrong)
        yield from [_clue(wrong.clue)] if wrong.clue else ()
        yield from [] if run.failure or run.gaps else ["The script does not fail for that."]
    if run.trouble:
        yield f"The run in the interpreter ended early: {run.trouble}"
    elif run.failure:
        yield f"In the interpreter it ends with an error that a card need not give: {headline(run.failure)[:200]}"


def _limits(seen: Coverage) -> Iterator[str]:
    for kernel, reason in seen.obstacles:
        yield f"The interpreter could not execute all of `{kernel}`: {reason}."
    if seen.ended_by:
        yield f"The interpreter did not follow the script to its end: {seen.ended_by}."
    if seen.unknown_accesses:
        yield "Some accesses, branches or asserts depend on values that are unknown here, and were not checked."
    if seen.open_checks:
        yield f"{seen.open_checks} of the script's checks stay open: their values are unknown, or differ by little."
    for kernel, found in seen.stray_reads:
        yield (
            f"In `{kernel}`, `{found.place.line}` {deed(found)}. That is undefined behaviour, "
            "but those lanes were not seen to reach a result."
        )
    for kernel, race in seen.races:
        yield f"Programs of `{kernel}` race, which may be harmless: {_race(race)}."


def _quoted(line: SourceLine) -> str:
    return f"`{line.code}` (`{line.file}:{line.line}`)"
