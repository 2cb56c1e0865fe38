"""One compilation in a forked process, which a crash or a hang takes down alone."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import os
import select
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, NoReturn

from .. import processes
from ..activity import Activity
from ..child import DEADLOCK_FACTOR
from ..exceptions import describe
from ..journal import Journal, Page
from ..launches import SourceLine
from ..simulated.outputs import may_write
from ..step_inputs import StepInputs
from ..watch import watch
from .errors import flattened
from .records import Compilation, Resources
from .resources import resources_of

CHECK_SECONDS = 0.5
_WITHOUT_PASSES = ("frontend", "ptx", "cubin", "amdgcn", "hsaco")


class Compiler:
    current: Compiler | None = None  # set in the child, and while it is being forked

    def __init__(self, work: Callable[[], object], first: Compiler | None = None) -> None:
        """`work` must reach `finish`, or raise. Only a second try takes the time to name a failing pass and line."""
        self._job, self._first = work, first
        self._variables: dict[str, str] = first._variables if first else dict(os.environ)
        self._journal, self._told = Journal(), Page()
        self._exceeded: str | None = None
        self._step: tuple[Any, float, float] = (None, 0, 0)  # and the processor and wall time at which it began
        self._checked = time.monotonic()
        self.has_ended = False
        self._bell, self._ringer = os.pipe()
        Compiler.current = self
        try:
            self._pid = os.fork()
            if self._pid == 0:
                self._work(work)
        finally:
            Compiler.current = None
        os.close(self._ringer)

    # In the child.

    def _work(self, work: Callable[[], object]) -> NoReturn:
        try:
            gc.disable()  # it would copy every page that holds an object
            faulthandler.disable()
            os.setpgid(0, 0)
            for number in (*processes.CRASHES, signal.SIGCHLD):
                with contextlib.suppress(ValueError):
                    signal.signal(number, signal.SIG_DFL)
            if self._first:  # the program has gone on since
                os.environ.clear()
                os.environ.update(self._variables)
            watch.request = replace(watch.request, traced=bool(self._first), capture=bool(self._first))
            watch.journal = self._journal
            watch.step_inputs = StepInputs(watch.request, self._journal.module)
            watch.activity = Activity(self._journal.activity, is_wanted=False)
            work()
        except Exception as error:
            self._told.append(
                {"incident": describe(error) | {"after_reading_output": False}, "error": flattened(error)}
            )
        finally:
            os._exit(0)

    def tell_writes(self, ttir: object) -> None:
        self._told.append({"written": may_write(str(ttir))})
        os.write(self._ringer, b".")

    def finish(self, compiled: Any, loads: bool) -> NoReturn:
        self._told.append({"resources": asdict(resources_of(compiled))})
        watch.request = replace(watch.request, capture=True)
        if loads:
            compiled._init_handles()  # only now does it run out of resources
        self._told.append({"has_compiled": True})
        os._exit(0)

    # In the parent.

    @property
    def written(self) -> Sequence[bool] | None:
        """Known long before the end."""
        return self._news().get("written", () if self.has_ended else None)

    def second_try(self) -> Compiler | None:
        """Once it has ended, if that was inside the compiler."""
        stage = (self._journal.step.get() or {}).get("stage")
        if self._first or "resources" in self._news() or (self._exceeded and stage in _WITHOUT_PASSES):
            return None
        self.result()
        return Compiler(self._job, self)

    def fileno(self) -> int:
        return self._bell

    def listen(self) -> None:
        self.has_ended = not os.read(self._bell, 64)

    def enforce_limits(self) -> None:
        if (now := time.monotonic()) - self._checked < CHECK_SECONDS:
            return
        self._checked, limits = now, watch.request.limits
        tree, step = processes.ProcessTable().tree(self._pid), self._journal.step.get()
        spent = sum(each.cpu_seconds for each in tree)
        if step != self._step[0]:
            self._step = (step, spent, now)
        if step and max(spent - self._step[1], (now - self._step[2]) / DEADLOCK_FACTOR) > limits["hang_seconds"]:
            self._exceeded = "step_time"
        elif processes.holds_more_than(limits["memory_bytes"], tree):
            self._exceeded = "memory"
        if self._exceeded:
            processes.kill(self._pid)

    def result(self) -> tuple[Compilation, str | None]:
        """Once it has ended. With a failure comes its launch as a script, which is not for the cache."""
        code = -int(signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):  # the program reaps its children itself
            code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        news, last = self._news(), self._journal.snapshot()
        self._journal.close()
        os.close(self._told.fd)
        os.close(self._bell)
        known = {"resources": Resources(**news.get("resources", {})), "written": news.get("written", ())}
        if news.get("has_compiled"):
            return Compilation(**known, is_built=True), None
        record = news.get("incident", last)
        script, origin = record.pop("launch", None), record.pop("origin", None) or {}
        reply = {"incidents": [record], "facts": [{"ended": True}]}
        if record is last:
            reply = {"incidents": [], "facts": [], "last": last, "exit": code, "exceeded": self._exceeded}  # type: ignore[dict-item]
        failing = SourceLine(**origin["failing"]) if origin.get("failing") else None
        error, is_built = news.get("error", ()), "resources" in news
        return Compilation(**known, reply=reply, failing=failing, error=error, is_built=is_built), script

    def _news(self) -> dict[str, Any]:
        return {name: value for each in self._told.values() for name, value in each.items()}


def await_any(compilers: Sequence[Compiler], seconds: float = CHECK_SECONDS) -> None:
    """Until one has news, or a moment has passed."""
    poll = select.poll()
    for compiler in compilers:
        poll.register(compiler, select.POLLIN)
    ready = dict(poll.poll(1000 * seconds))
    for compiler in compilers:
        compiler.listen() if compiler.fileno() in ready else compiler.enforce_limits()
