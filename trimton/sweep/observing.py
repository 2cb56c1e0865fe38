"""What the processes of one cell wrote down: its kernels, its failures, and what kept it from being complete."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from trimton.diagnosis.names import brief, describe
from trimton.model.failure import Failure, Kind
from trimton.model.options import Options
from trimton.model.trial import Incident, Run
from trimton.model.trouble import Cause, Trouble
from trimton.probe.facts import Facts
from trimton.probe.launches import Origin, SourceLine
from trimton.probe.scratch import is_disk_full
from trimton.probe.sweep.pytest_hooks import NOT_RUN, STARTED
from trimton.probe.sweep.records import COMPILED, EVENTS, Compilation, Event, Launched
from trimton.runner.command.following import OUTPUT
from trimton.runner.command.observing import command_trouble, incidents_by_test, last_lines
from trimton.runner.records import read_facts, read_record
from trimton.runner.replies import read_reply
from trimton.sweep.cache import KEY, Cache, read_compilation
from trimton.sweep.document import Gap, Kernel, Outcome, Variant

LINE_BYTES = 16 << 20
_OUTCOMES = {
    "failed": Outcome.FAILED,
    "escaped": Outcome.FAILED,
    "compiled": Outcome.COMPILED,
    "raised": Outcome.CAUGHT,
    "ruled_out": Outcome.RULED_OUT,
}
_CRASHES = (Kind.ASSERTION, Kind.PASS_FAILURE, Kind.LLVM_ERROR, Kind.SEGFAULT)
_UNREADABLE = "A process of the program left a record that cannot be read."
NOT_ALL_RAN = "of the tests did not run."
_PYTEST_FOUND_NONE = 5


@dataclass
class Seen:
    """Nothing in it is masked yet."""

    kernels: list[Kernel] = field(default_factory=list)
    incidents: list[tuple[str | None, Incident]] = field(default_factory=list)  # each with its test
    gaps: list[Gap] = field(default_factory=list)
    tests: dict[str, str] = field(default_factory=dict)
    defined: list[Origin] = field(default_factory=list)
    called: set[SourceLine] = field(default_factory=set)
    compiled: int = 0
    cached: int = 0
    bad_input: str | None = None  # why the program never got going, where the user can mend that
    seconds: float = 0.0


def read_cell(folder: Path, status: int | None, cache: Cache, options: Options) -> Seen:
    """`status` is the program's, or None where it had to be stopped."""
    return _Reading(folder, cache, options).read(status)


def _is_crash(failure: Failure) -> bool:
    """Not the refusal of a kernel, which is how a library finds out what a GPU or a release can do."""
    return failure.kind in _CRASHES or (failure.kind is Kind.PTXAS_ERROR and "SIGSEGV" in failure.message)


class _Reading:
    def __init__(self, folder: Path, cache: Cache, options: Options) -> None:
        self._folder = folder
        self._cache = cache
        self._limits = {"hang_seconds": options.hang_seconds, "memory_bytes": options.memory_bytes}
        self._seen = Seen()
        self._troubles: list[Trouble] = []
        self._caught: list[tuple[str | None, Incident]] = []
        self._kernels: dict[object, Kernel] = {}
        self._doubts: list[Gap] = []  # gaps after which the program went on, so they explain no exit status

    def read(self, status: int | None) -> Seen:
        seen = self._seen
        launches: dict[str, list[Launched]] = {}
        for event in self._events():
            if event.launched:
                launches.setdefault(event.launched.key, []).append(event.launched)
            seen.defined += [event.defined] if event.defined else []
            seen.called.update(event.called)
            for test, reply in event.doubts.items():
                self._doubts += [
                    Gap(each.message, test or None) for each in self._run_of(Compilation(reply=reply)).gaps
                ]
            seen.tests.update({name: state for name, state in event.tests.items() if self._is_news(name, state)})
        for key, launched in launches.items():
            self._read_compilation(key, launched, is_cut_short=status is None)
        seen.kernels = list(self._kernels.values())
        facts = self._read_processes()
        if status is not None:
            self._read_end(status, facts)
        seen.gaps = list(dict.fromkeys([*seen.gaps, *self._doubts]))
        if not (seen.kernels or seen.incidents):
            seen.bad_input = next((each.message for each in self._troubles if each.lies_in_input), None)
        return seen

    def _is_news(self, test: str, state: str) -> bool:
        """Each of xdist's processes tells of every test."""
        known = self._seen.tests.get(test)
        return known != "failed" and (known is None or state != NOT_RUN)

    def _events(self) -> Iterator[Event]:
        if not (path := self._folder / EVENTS).is_file():
            return
        with path.open("rb") as file:
            while line := file.readline(LINE_BYTES):
                try:
                    yield read_record(Event, json.loads(line))
                except (RecursionError, ValueError):
                    self._seen.gaps.append(Gap(_UNREADABLE))

    def _read_compilation(self, key: str, launches: list[Launched], is_cut_short: bool) -> None:
        seen, origin = self._seen, launches[0].origin
        new = read_compilation(self._folder / COMPILED / key) if KEY.fullmatch(key[-64:]) and "/" not in key else None
        compilation, ended = new or self._cache.use(key), [each for each in launches if each.fate in _OUTCOMES]
        run = self._run_of(compilation) if compilation else None
        is_sound = bool(compilation and run and (run.incidents or not compilation.reply))
        if new and is_sound:
            self._cache.keep(key, new)
        if all(each.fate == "ahead" for each in launches):
            return
        if not (compilation and run and is_sound and ended):
            self._add(origin, Variant(origin.config, Outcome.UNFINISHED))
            why = run and (run.trouble or next(iter(run.gaps), None))
            if why or not is_cut_short:
                seen.gaps.append(
                    Gap(f"`{origin.kernel}` was not compiled to the end. {why or ''}".strip(), origin.test)
                )
            return
        is_fresh = any(each.is_new for each in launches)
        seen.compiled, seen.cached = seen.compiled + is_fresh, seen.cached + (not is_fresh)
        outcome = min((self._outcome(each, run.failure) for each in ended), key=list(Outcome).index)
        message = brief(run.failure) if run.failure else None
        self._add(origin, Variant(origin.config, outcome, **vars(compilation.resources), message=message))
        for launch in ended if run.incidents else ():
            self._note_failure(launch, run.incidents[0])

    def _outcome(self, launch: Launched, failure: Failure | None) -> Outcome:
        """A fallback does not make up for a compiler that broke down, unless the test expects that."""
        is_expected = launch.is_expected or self._seen.tests.get(launch.origin.test or "") == "xfailed"
        if launch.fate in ("raised", "ruled_out") and failure and _is_crash(failure) and not is_expected:
            return Outcome.FAILED
        return _OUTCOMES[launch.fate]

    def _note_failure(self, launch: Launched, incident: Incident) -> None:
        configs, test = tuple(tuple(each.items()) for each in launch.configs), launch.origin.test
        found = (test, replace(incident, launch=launch.script, origin=launch.origin, configs=configs))
        if self._outcome(launch, incident.failure) is Outcome.FAILED:
            self._seen.incidents.append(found)
        elif launch.fate == "raised":
            self._caught.append(found)
        if launch.fate == "escaped":
            self._seen.gaps.append(Gap(f"Nothing ran after the failure of `{launch.origin.kernel}`.", test))

    def _run_of(self, compilation: Compilation) -> Run:
        if not compilation.reply:
            return Run()
        usual = {"folders": [str(Path.cwd())], "cpu_seconds": 0, "output": "", "types": None}
        return read_reply({**compilation.reply, **usual, "is_disk_full": is_disk_full(self._folder)}, self._limits)

    def _add(self, origin: Origin, variant: Variant) -> None:
        kernel = Kernel(origin.kernel, origin.source, origin.library)
        kernel = self._kernels.get(kernel.identity, kernel)
        self._kernels[kernel.identity] = replace(kernel, variants=(*kernel.variants, variant))

    def _read_processes(self) -> Facts:
        """For errors outside the compiler, and for what could not be simulated."""
        seen, stated, gone_on = self._seen, [], {test for test, _ in self._seen.incidents}
        for test, run in incidents_by_test(self._folder):
            troubles = [*filter(None, [run.trouble]), *run.gaps, *run.left_out]
            self._troubles += troubles
            if run.facts.steered_at or run.facts.bad_values:
                told = {gap.message for gap in self._doubts}  # with their tests
                self._doubts += [Gap(each.message) for each in troubles if each.message not in told]
            else:
                seen.gaps += [Gap(each.message, test) for each in troubles]
            for incident in run.incidents:
                if incident.failure.kind is not Kind.HOST_ERROR:
                    seen.incidents.append((test, incident))
                    seen.gaps.append(Gap(f"Nothing ran after the {describe(incident.failure)}.", test))
                elif test in gone_on:  # a card would not have got this far
                    seen.gaps.append(
                        Gap(f"It stopped some time after a failed launch: {brief(incident.failure)}", test)
                    )
                else:
                    seen.incidents.append((test, incident))
                    seen.gaps.append(Gap("Nothing ran after an error on the host.", test))
            stated.append(run.facts.stated())
        return read_facts(stated)

    def _read_end(self, status: int, facts: Facts) -> None:
        seen = self._seen
        explained = {gap.test for gap in seen.gaps}
        for test, state in seen.tests.items():
            if state in ("failed", STARTED) and test not in explained:
                words = "It failed with no error, as a strict xfail does." if state == "failed" else "It did not end."
                seen.gaps.append(Gap(words, test))
        if count := sum(state == NOT_RUN for state in seen.tests.values()):
            seen.gaps.append(Gap(f"{count} {NOT_ALL_RAN}"))
        is_explained = bool(seen.gaps)
        if status == _PYTEST_FOUND_NONE and "skipped" in seen.tests.values():
            return
        run = Run(facts=replace(facts, launched=bool(seen.kernels)), gaps=(Trouble(Cause.INPUT, ""),) * is_explained)
        if trouble := command_trouble(run, status, last_lines(self._folder / OUTPUT)):
            self._troubles.append(trouble)
            seen.gaps.append(Gap(trouble.message))
        elif status and not is_explained:
            seen.incidents += self._caught  # it printed the error, and exited
            seen.gaps.append(Gap(f"The program exited with status {status}."))
