"""One trial as the server sees it: a forked process, its limits, and its reply."""

from __future__ import annotations

import os
import shutil
import signal
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import processes, trial
from .journal import Journal
from .request import Request
from .sandbox import usage
from .sandbox.policy import StrictPolicy
from .scratch import is_disk_full

OUTPUT_BYTES = 256 << 20
# A step that uses no processor is waiting on a lock. Wall time is stretched by load, so it gets this much slack.
DEADLOCK_FACTOR = 10
IDLE_FACTOR = 4  # likewise for host code, which may be asleep


class Child:
    def __init__(self, request: Request, settings: dict[str, Any], foreign_fds: Sequence[int]) -> None:
        self.journal = Journal()
        self.is_resident: bool = request.resident
        self.holds_context = request.resident and request.real
        self.rights = request.rights
        self._begin(request)
        self._policy = settings["sandbox"]
        self._folder = Path(settings["scratch"], f"{self.id:06}")
        self._folder.mkdir()
        self._cpu_told = 0.0  # in a resident's earlier replies
        self.pid = os.fork()
        if self.pid == 0:
            trial.run_and_exit(request, settings, self._folder, self.journal, foreign_fds)

    def _begin(self, request: Request) -> None:
        self.id = request.id
        self._request = request
        self._home = request.home
        self._limits = request.limits
        self._exceeded: str | None = None
        self._started = self._checked = self._step_started = time.monotonic()
        self._step: Any = None
        self._cpu_at_step_start = self._cpu_seconds = self._host_seconds = 0.0
        self._activity: Any = None

    def resume(self, request: Request) -> None:
        """Gives a resident, which has stopped itself, another request."""
        self._begin(request)
        for page in self.journal.pages:
            page.clear()
        self.journal.request.put(vars(request))
        os.kill(self.pid, signal.SIGCONT)

    def news(self) -> dict[str, Any] | None:
        """What it is doing, if that has changed."""
        known, self._activity = self._activity, self.journal.activity.get()
        return {"id": self.id, "activity": self._activity} if self._activity != known else None

    def enforce_limits(self, table: processes.ProcessTable) -> None:
        self._exceeded = self._exceeded or self._exceeded_limit(table.tree(self.pid))
        if self._exceeded:
            self.kill()

    def kill(self) -> None:
        self.is_resident = False  # it may have stopped just now, and must not be given the next request
        processes.kill(self.pid)

    def _exceeded_limit(self, tree: list[processes.Process]) -> str | None:
        if isinstance(self._policy, StrictPolicy) and (limit := usage.exceeded(tree, self._folder, self._policy)):
            return limit
        if processes.holds_more_than(self._limits["memory_bytes"], tree):
            return "memory"
        if sum(page.size for page in self.journal.pages) > OUTPUT_BYTES:
            return "output"
        return self._exceeded_time(processes.scripts_seconds(tree))

    def _exceeded_time(self, cpu_seconds: float) -> str | None:
        step, now = self.journal.step.get(), time.monotonic()
        spent = max(cpu_seconds - (self._cpu_seconds or cpu_seconds), (now - self._checked) / IDLE_FACTOR)
        self._checked, self._cpu_seconds = now, cpu_seconds
        if step != self._step:
            self._step, self._step_started, self._cpu_at_step_start = step, now, cpu_seconds
        if step is None:
            self._host_seconds += spent
            return "host_time" if self._host_seconds > self._limits["host_seconds"] else None
        busy = max(cpu_seconds - self._cpu_at_step_start, (now - self._step_started) / DEADLOCK_FACTOR)
        is_watched = isinstance(step, dict) and self._request.watches(step.get("stage"), step.get("pass"))
        limit = (is_watched and self._request.watch_seconds) or self._limits["hang_seconds"]
        return "step_time" if busy > limit else None

    def finish(self, status: int, cpu_seconds: float) -> dict[str, Any]:
        """The reply to its request, once it has ended."""
        processes.kill(self.pid)
        reply = self.reply(os.waitstatus_to_exitcode(status), cpu_seconds)
        self.journal.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        return reply

    def reply(self, exit_code: int, cpu_seconds: float) -> dict[str, Any]:
        journal, told, self._cpu_told = self.journal, self._cpu_told, cpu_seconds
        return {
            "id": self.id,
            "folders": [str(trial.source_folder(self._folder)), *filter(None, [self._home])],
            "exit": exit_code,
            "exceeded": self._exceeded,
            "is_disk_full": is_disk_full(self._folder),
            "cpu_seconds": cpu_seconds - told,
            "incidents": journal.incidents.values(),
            "last": journal.snapshot(),
            "facts": journal.facts.values(),
            "types": journal.types.get(),
            "output": journal.output.text(),
        }
