"""What a command's processes wrote down, as one run."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trimton.model.case import Case
from trimton.model.targets import Target
from trimton.model.trial import Incident, RecordedLaunch, Run, Trial
from trimton.model.trouble import Cause, Trouble
from trimton.probe.command.records import PROCESSES, Record
from trimton.probe.facts import Facts, exit_words
from trimton.probe.origins import TEXT_CHARACTERS
from trimton.probe.refusals import REFUSAL
from trimton.probe.scratch import is_disk_full
from trimton.runner.command.following import OUTPUT, Tell
from trimton.runner.command.running import run_command
from trimton.runner.confinement.local_sandbox import ALLOW_WRITE
from trimton.runner.records import read_facts, read_record
from trimton.runner.replies import read_reply
from trimton.runner.runner import Runner
from trimton.runner.troubles import signal_name, stopped_by

BUDGET_SHARE = 0.5  # a training run that does not fail may never end
_TAIL_BYTES = 2000
_CUT_OFF = "cut off"  # in a signal's place. Its launch, run alone, shows whether it hangs
# As `faulthandler` puts them.
_CRASHES = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
    "Floating": "SIGFPE",
}


def observe_command(case: Case, target: Target, runner: Runner, tell: Tell, how: Trial | None = None) -> Run:
    if seen := case.seen:
        incidents = _alone([seen], target, runner) or (replace(seen, launch=None),)
        return Run(incidents, facts=Facts(launched=True))
    seconds = max(runner.options.host_seconds, BUDGET_SHARE * runner.options.budget)
    with tempfile.TemporaryDirectory(prefix="trimton-", ignore_cleanup_errors=True) as scratch:
        status = run_command(case, target, runner, Path(scratch).resolve(), seconds, tell, how)
        readings = list(_read_processes(Path(scratch)))
        tail = last_lines(Path(scratch, OUTPUT))
    ended, caught, cut_off = (_merged([reading[part] for reading in readings]) for part in range(3))
    if how:  # what a card prints of a fault is in no process's record
        ended = replace(ended, output="\n".join(tail))
    # A pool's worker hands its error on, so one that was caught is only known to be where the command succeeded.
    handled = [replace(each, was_caught=status == 0) for each in caught.incidents]
    incidents = _alone((*ended.incidents, *cut_off.incidents), target, runner) or _alone(handled, target, runner)
    # Beside a launch that fails alone, a host error is mostly a parent's complaint about its child.
    rest = [each for each in ended.incidents if each.position] if incidents else [*ended.incidents, *handled]
    unshown = (each for each in rest if not any(each.failure.resembles(shown.failure) for shown in incidents))
    if incidents := (*incidents, *(replace(each, launch=None) for each in unshown)):
        failed = [*ended.incidents, *cut_off.incidents, *handled]
        launches = [
            RecordedLaunch(each.launch, each.origin, each.failure, each.configs)
            for each in failed
            if each.origin and each.launch
        ]
        recorded: dict[object, RecordedLaunch] = {}
        for launch in (*launches, *ended.recorded):
            recorded.setdefault((launch.script, launch.origin.source), launch)
        return replace(ended, incidents=incidents, trouble=None, recorded=tuple(recorded.values()))
    if status is None:
        stopped = Trouble(Cause.SIMULATION, "The command was stopped before it had ended.")
        return replace(ended, gaps=(*ended.gaps, stopped))
    facts = replace(ended.facts, exit_message=exit_words(status) if status and not ended.left_out else None)
    return replace(ended, facts=facts, trouble=ended.trouble or command_trouble(ended, status, tail))


def incidents_by_test(scratch: Path) -> Iterator[tuple[str | None, Run]]:
    """Each error that ended a test or a process as a run of its own, and then what the process stated."""
    for folder in sorted((scratch / PROCESSES).iterdir()):
        with contextlib.closing(Record(folder)) as record:
            facts = [*record.facts.values(), {"ended": True}]
            for incident in (*record.incidents.values(), *_crashes(record)):
                test = incident.get("test") if isinstance(incident, dict) else None
                yield test and str(test)[:TEXT_CHARACTERS], _read([{"ended": True}], [incident], is_disk_full(scratch))
            yield None, _read(facts, [], is_disk_full=False)


def _crashes(record: Record) -> list[dict[str, Any]]:
    said = record.crash.text().partition("\n")[0]
    return [{**record.snapshot(), "signal": name} for words, name in _CRASHES.items() if words in said]


def _read_processes(scratch: Path) -> Iterator[tuple[Run, Run, Run]]:
    """How each ended, what it caught, and the launch that it was compiling when it was cut off."""
    for folder in sorted((scratch / PROCESSES).iterdir()):
        with contextlib.closing(Record(folder)) as record:
            last, crashes = record.snapshot(), _crashes(record)
            unfinished = [{**last, "signal": _CUT_OFF}] if last["step"] and not crashes else []
            parts = ([*record.incidents.values(), *crashes], record.caught.values(), unfinished)
            facts = [*record.facts.values(), {"ended": True}]
            ended, caught, cut_off = (_read(facts, incidents, is_disk_full(scratch)) for incidents in parts)
            yield replace(ended, recorded=_compiled_launches(record)), caught, cut_off


def _compiled_launches(record: Record) -> tuple[RecordedLaunch, ...]:
    with contextlib.suppress(ValueError):  # the command can write to its own journal
        return tuple(read_record(list[RecordedLaunch], record.launches.values()))
    return ()


def _read(facts: list[Any], incidents: list[Any], is_disk_full: bool) -> Run:
    reply = {"folders": [str(Path.cwd())], "is_disk_full": is_disk_full, "cpu_seconds": 0, "output": "", "types": None}
    return read_reply({**reply, "incidents": incidents, "facts": facts}, {})


def _merged(parts: Sequence[Run]) -> Run:
    return Run(
        incidents=tuple(incident for part in parts for incident in part.incidents),
        trouble=next((part.trouble for part in parts if part.trouble), None),
        gaps=tuple(dict.fromkeys(gap for part in parts for gap in part.gaps)),
        left_out=tuple(each for part in parts for each in part.left_out),
        recorded=tuple(each for part in parts for each in part.recorded),
        facts=read_facts(part.facts.stated() for part in parts),
    )


def _alone(incidents: Sequence[Incident], target: Target, runner: Runner) -> tuple[Incident, ...]:
    """Each distinct failure as its launch shows it, since that is all that later stages can run."""
    distinct: dict[str, Incident] = {}
    for incident in incidents:
        if incident.launch:
            distinct.setdefault(incident.failure.signature, incident)
    runs = runner.run_all(Trial.of_script(each.launch or "", target, capture=True) for each in distinct.values())
    return tuple(
        replace(
            alone,
            launch=seen.launch,
            origin=seen.origin,
            was_caught=seen.was_caught,
            configs=seen.configs,
            generation=seen.generation,
        )
        for seen, run in zip(distinct.values(), runs, strict=True)
        for alone in run.incidents
        if alone.failure.resembles(seen.failure) or seen.failure.message == _CUT_OFF
    )


def command_trouble(whole: Run, status: int, tail: list[str]) -> Trouble | None:
    if error := whole.facts.probe_error:
        return Trouble(
            Cause.MACHINE, f"The GPU could not be simulated in the command's Python: {error.splitlines()[-1]}"
        )
    if status < 0:
        return stopped_by(signal_name(-status))
    if status and (refusal := next(filter(REFUSAL.search, reversed(tail)), None)):
        return Trouble(
            Cause.MACHINE, f"The command failed after a refusal, perhaps the sandbox's: {refusal} {ALLOW_WRITE}"
        )
    if status and not whole.facts.launched and not whole.gaps:
        return Trouble(
            Cause.INPUT,
            f"The command ended with status {status} before it launched a kernel. {' '.join(tail[-2:])}".strip(),
        )
    return None


def last_lines(output: Path) -> list[str]:
    with output.open("rb") as file:
        file.seek(max(0, output.stat().st_size - _TAIL_BYTES))
        return file.read().decode(errors="replace").strip().splitlines()
