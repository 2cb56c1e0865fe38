"""The fork server's parent. It runs no untrusted code, so it holds the limits even if a package subverts the server."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import time
from pathlib import Path
from typing import NoReturn

from .. import processes
from . import signals, usage
from .policy import EXIT_CODES, Policy

CHECK_SECONDS = 0.5
# The server ends a single trial that is over a limit. This leaves it time to, so that the job can go on.
STRIKES = 3


def guard(server: int, listener: int | None, policy: Policy) -> NoReturn:
    code = 1
    try:
        code = _watch(server, listener, policy)
    finally:
        _end_descendants()
        _empty(policy.scratch)
        os._exit(code)


def _watch(server: int, listener: int | None, policy: Policy) -> int:
    woken = _wake_on_signals()
    events = select.poll()
    for fd in (policy.lifeline, woken, *([] if listener is None else [listener])):
        events.register(fd, select.POLLIN)
    strikes, checked = 0, time.monotonic()
    while (code := _exit_code(server)) is None:
        ready = dict(events.poll(CHECK_SECONDS * 1000))
        if policy.lifeline in ready or (woken in ready and set(os.read(woken, 4096)) - {signal.SIGCHLD}):
            return 0
        if listener is not None and ready.get(listener, 0) & select.POLLIN:
            signals.rule_on_one(listener)
        if time.monotonic() - checked >= CHECK_SECONDS:
            limit, checked = _exceeded(policy), time.monotonic()
            strikes = strikes + 1 if limit else 0
            if limit and strikes == STRIKES:
                return EXIT_CODES[limit]
    return code


def _wake_on_signals() -> int:
    woken, waker = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
        signal.siginterrupt(number, False)  # or a ruling on a signal could be lost half way
    return woken


def _exit_code(server: int) -> int | None:
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == server:
            code = os.waitstatus_to_exitcode(ended[1])
            return code if code >= 0 else 128 - code
    return None


def _exceeded(policy: Policy) -> str | None:
    below = processes.ProcessTable().tree(os.getpid())[1:]
    return usage.exceeded(below, Path(policy.scratch), policy, allowances=policy.trials + 1)


def _end_descendants() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            for process in processes.ProcessTable().tree(os.getpid())[1:]:
                processes.kill(process.pid)
            os.waitpid(-1, 0)
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _empty(scratch: str) -> None:
    """shutil.rmtree gives up on a folder that is unreadable or very deep."""
    for command in (["chmod", "-R", "u+rwx", scratch], ["rm", "-rf", scratch]):
        with contextlib.suppress(OSError):
            subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
