"""The fork server. It imports torch and Triton once, then forks a child for each request.

Requests and replies are JSON, one a line, on standard input and output. `{"cancel": id}` ends a request early.
Before its reply, `{"id": id, "activity": text}` says what a first run is doing.
A warm server hands a request that has `"fresh": true` to its twin.
The end of input ends the server and all below it.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import json
import os
import select
import shutil
import signal
import time
import traceback
from typing import Any, NoReturn

from . import processes, trial
from .child import Child
from .request import Request
from .twin import Twin

CHECK_SECONDS = 0.1


def serve(settings: dict[str, Any]) -> None:
    replies = os.dup(1)
    os.dup2(2, 1)  # whatever a library prints must not reach the replies
    gc.disable()  # imports make little garbage, and looking for it costs a tenth of their time
    trial.prepare_parent(settings)
    twin = None
    if settings["warm"]:
        twin = Twin(functools.partial(_serve, settings), replies)
        trial.warm_parent(settings)
    os.write(replies, b'{"ready": true}\n')
    _serve(settings, replies, twin)


def _serve(settings: dict[str, Any], replies: int, twin: Twin | None = None) -> NoReturn:
    # Children then neither walk nor copy the pages that hold the parent's objects.
    gc.freeze()
    gc.enable()
    try:
        Server(settings, replies, twin).run()
    except Exception:
        traceback.print_exc()
    finally:
        _end_descendants()
        shutil.rmtree(settings["scratch"], ignore_errors=True)
        os._exit(0)  # unloading torch takes longer than most trials


class Server:
    def __init__(self, settings: dict[str, Any], replies: int, twin: Twin | None) -> None:
        self._settings = settings
        self._twin = twin
        self._with_twin: int | None = None  # the id of the last request that it was given
        self._replies = os.fdopen(replies, "w")
        self._waiting: dict[int, Request] = {}
        self._running: dict[int, Child] = {}
        self._idle: dict[int, Child] = {}  # residents between two requests
        self._unread = bytearray()
        self._checked = time.monotonic()
        self._woken, self._waker = os.pipe2(os.O_NONBLOCK)

    def run(self) -> None:
        processes.adopt_orphans()
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.siginterrupt(signal.SIGCHLD, False)  # in the sandbox kill() may block, and Python does not retry it
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        while True:
            sources = [0, self._woken, *([self._twin.replies] if self._twin else [])]
            sinks = [self._twin.requests] if self._twin and self._twin.unsent else []
            ready, with_room, _ = select.select(sources, sinks, [], CHECK_SECONDS if self._running else None)
            if self._twin and with_room:
                self._twin.flush()
            if self._twin and self._twin.replies in ready:
                print(self._twin.whole_replies(), end="", file=self._replies, flush=True)
            if self._woken in ready:
                os.read(self._woken, 4096)
            if 0 in ready and not self._read_requests():
                return
            self._reap()
            self._start_waiting()
            if time.monotonic() - self._checked >= CHECK_SECONDS:
                self._enforce_limits()

    def _read_requests(self) -> bool:
        data = os.read(0, 1 << 20)
        self._unread += data
        if b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for message in map(json.loads, lines):
                if self._twin and message.pop("fresh", False):
                    self._with_twin = message["id"]
                    self._twin.send(message)
                elif self._twin and message.get("cancel", 0) == self._with_twin:
                    self._twin.send(message)
                elif "cancel" in message:
                    self._cancel(message["cancel"])
                else:
                    self._waiting[message["id"]] = Request(**message)
        return bool(data)

    def _cancel(self, request_id: int) -> None:
        self._waiting.pop(request_id, None)
        for child in self._running.values():
            if child.id == request_id and not child.holds_context:  # which is worth more than the wait
                child.kill()

    def _start_waiting(self) -> None:
        while self._waiting and len(self._running) < self._settings["jobs"]:
            child = self._child_for(self._waiting.pop(next(iter(self._waiting))))
            self._running[child.pid] = child

    def _child_for(self, request: Request) -> Child:
        fitting = [pid for pid, idle in self._idle.items() if idle.rights == request.rights]
        if request.resident and fitting:
            child = self._idle.pop(fitting[-1])
            child.resume(request)
            return child
        others = [page.fd for child in (self._running | self._idle).values() for page in child.journal.pages]
        others += self._twin.fds if self._twin else ()
        return Child(request, self._settings, [self._replies.fileno(), self._woken, self._waker, *others])

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG | os.WUNTRACED))[0]:
                pid, status, usage = ended
                if reply := self._collect(pid, status, usage.ru_utime + usage.ru_stime):
                    print(json.dumps(reply), file=self._replies, flush=True)

    def _collect(self, pid: int, status: int, cpu_seconds: float) -> dict[str, Any] | None:
        if not os.WIFSTOPPED(status):
            if idle := self._idle.pop(pid, None):
                idle.finish(status, cpu_seconds)
            return self._running.pop(pid).finish(status, cpu_seconds) if pid in self._running else None
        if pid in self._running and self._running[pid].is_resident:
            self._idle[pid] = self._running.pop(pid)
            return self._idle[pid].reply(0, cpu_seconds)
        return None

    def _enforce_limits(self) -> None:
        table = processes.ProcessTable()
        for child in self._running.values():
            child.enforce_limits(table)
            if news := child.news():
                print(json.dumps(news), file=self._replies, flush=True)
        known = {*self._running, *self._idle, *([self._twin.pid] if self._twin else [])}
        for orphan in set(table.children(os.getpid())) - known:
            processes.kill(orphan)
        self._checked = time.monotonic()


def _end_descendants() -> None:
    while children := processes.ProcessTable().children(os.getpid()):
        for pid in children:
            processes.kill(pid)
            os.waitpid(pid, 0)
