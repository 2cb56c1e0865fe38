"""The action that runs a script with each launch executed by the checking interpreter."""

from __future__ import annotations

import functools
import math
import time
import unittest
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from triton.runtime.autotuner import Autotuner

from .. import script, simulated
from ..capture.launch import Launch
from ..checks.dependence import dependence
from ..checks.excusing import own_modules
from ..checks.steering import steering
from ..detections import Coverage, WrongValues
from ..exceptions import own_frames
from ..facts import Facts
from ..incidents import Incidents
from ..interpreter.arguments import Arguments
from ..journal import Journal
from ..launches import Origin
from ..origins import origin_of
from ..patching import around
from ..real import hook
from ..real.device import end_trial
from ..reports import FailedCheck
from ..request import Request, WriteQuery
from ..simulated.contents import contents
from ..simulated.handles import Handle
from ..simulated.marks import mark
from ..ttir.execution import Execution
from ..ttir.parser import Unsupported
from ..watch import watch
from . import torch_state
from .checks import Checks, on_host
from .comparing import Comparing
from .faults import detect
from .lowering import Deferred, Lowered, Lowering
from .operators import Operators
from .outputs import hand_down, possible_outputs
from .producers import find_producer

# Here values matter, so more of them are computed than in a run that only compiles.
LARGE_ELEMENTS, WORK_ELEMENTS = 1 << 26, 3 << 28
LAUNCH_SHARE = 1 / 3  # of the time that is left
LEAST_SECONDS = 1  # for a launch of a kind that has not been seen
FRUITLESS_LAUNCHES = 200  # in a row, each like an earlier one and with nothing known
MOST_REMARKS = 5


class Session:
    def __init__(self, request: Request, journal: Journal) -> None:
        self._request = request
        self._journal = journal
        self._seconds = request.explain_seconds  # left
        self._checks = Checks()
        self._wrong: WrongValues | None = None  # that the script fails for
        self._coverage = Coverage()
        self._noted = 0.0
        self._is_tuning = self._has_overrun = False
        self._settled: set[Any] = set()  # launches that have nothing more to show
        self._fruitless = 0

    def install(self) -> None:
        """Once the GPU is simulated."""
        contents.execute(Operators(self._checks).follow, LARGE_ELEMENTS, WORK_ELEMENTS)
        hook.handle_launches(self._launch)
        self._lowering = Lowering()
        around(Autotuner, "_bench", self._time_config)
        Comparing(self._checks).install()
        around(Incidents, "record", self._record)
        own_modules.excuses = self._excuses
        for method in ("addFailure", "addSubTest"):
            around(unittest.TestResult, method, self._add_failure)
        for owner, name in ((torch.cuda, "graph"), (torch.cuda.graphs, "graph"), (Handle, "capture_begin")):
            around(owner, name, self._capture)
        Handle.replay = staticmethod(functools.partial(self._end, "it replays a CUDA graph"))

    def conclude(self) -> None:
        checks = self._checks
        coverage = replace(self._coverage, held_checks=checks.held, open_checks=checks.open)
        self._journal.note(Facts(coverage=coverage, wrong_values=self._wrong or checks.first_wrong))
        self._noted = time.process_time()

    def _end(self, reason: str | None = None, facts: Facts = Facts()) -> None:  # noqa: B008 (it is frozen)
        self._coverage = replace(self._coverage, ended_by=reason)
        self.conclude()
        end_trial(facts)

    def _capture(self, begin: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self._checks.is_ahead = True
        return begin(*args, **kwargs)

    def _time_config(self, bench: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self._is_tuning = True
        try:
            return bench(*args, **kwargs)
        finally:
            self._is_tuning = False

    def _launch(self, launch: Launch, start: hook.Start) -> Any:
        name = launch.kernel.fn.__name__
        if steering.place:
            self._end(f"a value that is unknown steered it at {steering.place}")
        fits = self._request.fitting_kernels is None or name in self._request.fitting_kernels
        if self._is_tuning and fits:
            return None
        with on_host():
            arguments = Arguments.of(launch)
        known = [storage for storage in arguments.storages if not contents.is_unknown(storage.raw)]
        compiled = self._lowering.of(arguments, start) if fits else start()
        contents.note_launch()
        if steering.place:
            self._end(f"a value that is unknown steered it at {steering.place}")
        for storage in known:
            mark(storage.raw, "unknown", False)
        result = Deferred(start) if isinstance(compiled, Lowered) else compiled
        if self._is_tuning or not math.prod(arguments.grid):
            return result
        self._count(launches=1, programs=math.prod(arguments.grid))
        started = time.process_time()
        with on_host():
            if not self._try(arguments, compiled):
                for storage in possible_outputs(arguments, compiled):
                    contents.forget(storage.raw)
        self._seconds -= time.process_time() - started
        if self._seconds < 0 or self._fruitless > FRUITLESS_LAUNCHES:
            self._end("its time ran out" if self._seconds < 0 else "its launches only repeated, on unknown values")
        if time.process_time() > self._noted + 1:
            self.conclude()
        return result

    def _try(self, arguments: Arguments, compiled: Any) -> bool:
        """Says whether it has told which of the launch's tensors are known."""
        launch = arguments.launch
        shapes = [(len(each.raw), contents.is_unknown(each.raw)) for each in arguments.storages]
        numbers = [value for value in arguments.values.values() if isinstance(value, int)]
        key, name = (id(compiled), arguments.grid, *shapes, *numbers), arguments.launch.kernel.fn.__name__
        self._fruitless = self._fruitless + 1 if key in self._settled else 0
        if self._fruitless:
            return False
        try:
            if "ttir" not in getattr(compiled, "asm", ()):
                raise Unsupported("it has no TTIR")
            deadline = time.process_time() + max(LEAST_SECONDS, LAUNCH_SHARE * self._seconds)
            setting = (arguments, compiled.src, compiled.asm, deadline, contents.exposed)
            execution = Execution(*setting, traces=self._request.traces)
            self._execute(execution, origin_of(launch.kernel, launch.args, launch.kwargs, watch.project))
        except Exception as error:  # whatever the interpreter's own trouble, it is no finding
            reason = str(error) if isinstance(error, Unsupported) else f"{type(error).__name__}: {error}"
            self._remark("obstacles", name, reason[:200])
            self._settled.add(key)
            return False
        if execution.executed < execution.total and not execution.kernel.follows_data:
            self._settled.add(key)
        return True

    def _execute(self, execution: Execution, origin: Origin) -> None:
        findings, wanted = execution.findings, self._request.find_write
        if (
            wanted
            and wanted["kernel"] == origin.kernel
            and (producer := find_producer(execution, WriteQuery(**wanted)))
        ):
            self._end(None, Facts(producer=producer))
        for program in execution.suspects():
            detected = detect(execution, program, origin)
            if detected and detected.fault.overrun and origin.operations and not execution.kernel.follows_data:
                # Inductor derived each address from the sizes that it traced, so it is the tensor that is off.
                raise Unsupported("a tensor is smaller than it was traced as, which the simulation may have caused")
            if detected and (detected.fault.is_wild or not detected.fault.overrun):
                self._count(executed_programs=execution.executed + 1)
                self._end(None, Facts(detected=detected))
            if detected and not self._has_overrun:  # a card would go on, and may yet crash
                self._journal.note(Facts(detected=detected))
                self._has_overrun = True
        is_whole = execution.executed == execution.total
        self._count(executed_programs=execution.executed, whole_launches=is_whole)
        if findings.unknown_accesses:
            self._coverage = replace(self._coverage, unknown_accesses=True)
        if findings.uncomputed:
            self._remark("obstacles", origin.kernel, f"it uses {', '.join(sorted(findings.uncomputed))}")
        for fault in findings.faults[:1] if not findings.suspect else ():
            self._remark("stray_reads", origin.kernel, replace(fault.found, offsets=_ends(fault.found.offsets)))
        for race in [clue.race for clue in findings.clues.values() if clue.race][-1:]:
            self._remark("races", origin.kernel, race)
        if not is_whole or findings.has_unseen_effect:
            execution.memory.forget(execution.kernel.written)
        hand_down(execution, origin)

    def _count(self, **more: int) -> None:
        totals: Any = {name: getattr(self._coverage, name) + count for name, count in more.items()}
        self._coverage = replace(self._coverage, **totals)

    def _remark(self, topic: str, kernel: str, remark: Any) -> None:
        made = getattr(self._coverage, topic)
        if len(made) < MOST_REMARKS and kernel not in dict(made):
            changes: Any = {topic: [*made, (kernel, remark)]}
            self._coverage = replace(self._coverage, **changes)

    def _record(self, record: Callable[..., None], incidents: Incidents, error: BaseException, **how: Any) -> None:
        record(incidents, error, **how)
        self._journal.note(Facts(check=FailedCheck(stack=[frame.name for frame in own_frames(error)])))
        if _is_verdict(error) and (wrong := self._wrong_behind(error)):
            self._wrong = replace(wrong, is_raised=True)
            self._end()
        self._checks.open += _is_verdict(error) and bool(self._checks.behind(error))

    def _wrong_behind(self, error: BaseException) -> WrongValues | None:
        is_doubtful = dependence.explains(error) or steering.place
        return None if is_doubtful else next(filter(None, self._checks.behind(error)), None)

    def _excuses(self, error: BaseException) -> bool:
        """A check that fails by little does not end the script."""
        if isinstance(error, SystemExit):
            self._note_exit(error)
        is_open = bool(behind := self._checks.behind(error)) and not any(behind)
        self._checks.open += is_open
        return is_open

    def _add_failure(self, add: Callable[..., None], *args: Any) -> None:
        """unittest catches the error, and exits later."""
        if args[-1]:
            self._note_exit(args[-1][1])
        add(*args)

    def _note_exit(self, error: BaseException) -> None:
        if not self._wrong and (wrong := self._wrong_behind(error)):
            self._wrong = replace(wrong, is_exited=True)
            self.conclude()


def _is_verdict(error: BaseException) -> bool:
    if isinstance(error, AssertionError) or type(error).__name__ == "Failed":  # pytest's
        return True
    return any((frame.line or "").startswith("raise ") for frame in own_frames(error)[-1:])


def _ends(offsets: Any) -> list[int]:
    return [offsets[0], offsets[-1]]


def run(request: Request, journal: Journal) -> None:
    conclude = join(request, journal)
    script.run(replace(request, action=request.runner), journal)
    conclude()


def join(request: Request, journal: Journal) -> Callable[[], None]:
    """From now on this process's launches are executed. Gives what to call at its end."""
    session = Session(request, journal)
    hook.install()
    simulated.plug_in(request.target, journal)
    session.install()
    torch_state.install(request.seed or 0)
    return session.conclude
