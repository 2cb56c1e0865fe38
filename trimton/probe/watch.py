"""Follows one trial through launches, stages and passes, and keeps the journal up to date."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import crash_handler
from .activity import Activity
from .facts import Facts
from .journal import Journal
from .launches import LaunchRecord, Origin
from .origins import GENERATION, failing_line, is_inductors, origin_of
from .request import Request
from .step_clock import StepClock
from .step_inputs import StepInputs

if TYPE_CHECKING:
    from .capture.launch import Launch

SNAPSHOT_ATTRIBUTE = "trimton_snapshot"
MOST_RECORDED = 500  # launches of one process


class PastFailingStep(SystemExit):
    """Ends a resident's script, and not its process."""


class Watch:
    def start(self, request: Request, journal: Journal) -> None:
        self.request = request
        self.journal = journal
        self.step_inputs = StepInputs(request, journal.module)
        self._clock = StepClock(request, journal)
        self.activity = Activity(journal.activity, request.capture)
        self.is_lowered = False  # the module has been through every MLIR pass already
        self.compile_errors: list[BaseException] = []
        self.stage: str | None = None
        self._launch: Launch | None = None
        self._origin: Origin | None = None
        self._script: str | None = None  # of that launch
        self._recorded = 0
        self.configs: list[dict[str, Any]] = []  # of the autotuner that is at work
        self.project = Path.cwd()
        self._other_target: str | None = None  # of the compilation in hand, where it is not the trial's
        self._index = 0
        self._serial = 0

    @property
    def launch(self) -> Launch | None:
        return self._launch

    @contextlib.contextmanager
    def launching(self, launch: Launch) -> Iterator[None]:
        self._launch, self._origin, self._script = launch, None, None
        try:
            yield
        except Exception as error:
            if not hasattr(error, SNAPSHOT_ATTRIBUTE):
                self._capture()
                setattr(error, SNAPSHOT_ATTRIBUTE, self.journal.snapshot())
                self.journal.origin.clear()
            self._record(compiled=False)
            if getattr(error, SNAPSHOT_ATTRIBUTE).get("step") or type(error).__name__ == "OutOfResources":
                self.compile_errors.append(error)
            raise
        else:
            self._record(compiled=True)
        finally:
            self._launch = None

    @contextlib.contextmanager
    def compiling(self, target: str | None = None) -> Iterator[None]:
        self._other_target = None if self.request.real or target == self.request.target["name"] else target
        if self._other_target:
            self.journal.note(Facts(other_targets=[self._other_target]))
        self._capture()  # before the compiler starts, because it may take the process down
        if self.request.stack:
            crash_handler.install(self.journal.stack)
        self.step_inputs.start()
        self.failing_places: list[tuple[str, int]] = []  # where the frontend was as it raised, innermost first
        try:
            with self._diverting_output():
                self.enter_stage("frontend")
                yield
        except Exception as error:
            # The lines of a kernel that Inductor wrote or copied are in no file of the user's.
            if self.request.capture and self._origin and self._launch and not is_inductors(self._launch.kernel):
                line = failing_line(self.failing_places, self.journal.diagnostics.text(), self.project)
                self.journal.origin.put({**asdict(replace(self._origin, failing=line)), "configs": self.configs})
            setattr(error, SNAPSHOT_ATTRIBUTE, self.journal.snapshot())
            if self._launch is None:
                self.compile_errors.append(error)
            raise
        finally:
            self._clock.stop()
            self.stage = None
            self.journal.step.clear()
            self.journal.launch.clear()
            self.journal.origin.clear()
        self.step_inputs.finish()
        self.activity.finish_kernel()
        self.journal.note(Facts(compiled=not self._other_target))

    @contextlib.contextmanager
    def autotuning(self) -> Iterator[None]:
        """What the autotuner catches only rules out a config: it is no failure of the script."""
        known = len(self.compile_errors)
        yield
        del self.compile_errors[known:]

    def enter_stage(self, stage: str) -> None:
        if stage == self.stage:
            return
        if self.stage and self.stage == self._stop_after("stage"):
            self._stop()
        self.stage, self._index = stage, 0
        self.enter_step(None)

    def enter_step(self, pass_name: str | None) -> None:
        self._clock.enter(self.stage, pass_name)
        self._index += 1
        self._serial += 1
        if pass_name and self.request.leave_out is not None:
            self.journal.note(Facts(passes_run=[pass_name]))
        self.journal.diagnostics.clear()
        step = {"stage": self.stage, "pass": pass_name, "index": self._index, "serial": self._serial}
        self.journal.step.put({**step, "target": self._other_target})

    def leave_pass(self, passes_to_come: list[str]) -> None:
        failing = self._stop_after("pass")
        if failing and self.stage == self._stop_after("stage") and failing not in passes_to_come:  # noqa: SIM102
            if self._index >= self._stop_after("index"):
                self._stop()

    def _stop_after(self, field: str) -> Any:
        return (self.request.stop_after or {}).get(field)

    def _stop(self) -> None:
        self._clock.stop()
        if self.request.resident:
            raise PastFailingStep
        self.journal.note(Facts(ended=True))
        os._exit(0)

    def _record(self, compiled: bool) -> None:
        """A launch of what is compiled already has no record."""
        if self._origin:
            self.journal.note(Facts(launches=[LaunchRecord(replace(self._origin, operations=()), compiled)]))
            if compiled and self._script and self.request.records_launches and self._recorded < MOST_RECORDED:
                self._recorded += 1
                self.journal.launches.append({"origin": asdict(self._origin), "script": self._script})

    def _capture(self) -> None:
        if launch := self._launch:
            self._origin = Origin(launch.kernel.fn.__name__)
        if self.request.capture and launch:
            from .capture.launch import to_script  # it imports torch, which a replay does without

            try:
                self._origin = origin_of(launch.kernel, launch.args, launch.kwargs, self.project)
                made = getattr(launch.kernel, GENERATION, None)
                beside = {"generation": made and asdict(made), "configs": self.configs}
                self.journal.origin.put({**asdict(self._origin), **beside})
                self._script = to_script(launch, self.request.unrelated_variables)
                self.journal.launch.put(self._script)
            except Exception as error:  # the whole script is reduced instead
                self.journal.launch.clear()
                self.journal.note(Facts(capture_error=f"{type(error).__name__}: {error}"))

    @contextlib.contextmanager
    def _diverting_output(self) -> Iterator[None]:
        """Keeps the compiler's words apart from the script's, and out of the reach of pytest's capture."""
        saved = os.dup(2)
        os.dup2(self.journal.diagnostics.fd, 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


watch = Watch()
