"""The processes below the server: what they use, and ending them."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import signal
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CRASHES = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)
_AHEAD = b"trimton-ahead"  # the name of a fork that compiles ahead of the script
_PR_SET_PDEATHSIG = 1
_PR_SET_NAME = 15
_PR_SET_CHILD_SUBREAPER = 36
_libc = ctypes.CDLL(None)


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    cpu_seconds: float  # its own, and that of the children that it has waited for
    memory_bytes: int
    is_ahead: bool = False


class ProcessTable:
    def __init__(self) -> None:
        self._by_pid = {process.pid: process for name in os.listdir("/proc") if (process := _read(name))}  # noqa: PTH208
        self._children = defaultdict(list)
        for process in self._by_pid.values():
            self._children[process.parent].append(process.pid)

    def children(self, pid: int) -> list[int]:
        return self._children[pid]

    def tree(self, pid: int) -> list[Process]:
        pids = [pid] if pid in self._by_pid else []
        for member in pids:
            pids.extend(self._children[member])
        return [self._by_pid[member] for member in pids]


def _read(name: str) -> Process | None:
    if not name.isdigit():
        return None
    try:
        head, _, rest = Path("/proc", name, "stat").read_bytes().rpartition(b")")
    except OSError:
        return None
    fields = rest.split()
    cpu_seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return Process(
        int(name), int(fields[1]), cpu_seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE"), head.endswith(_AHEAD)
    )


def scripts_seconds(tree: Sequence[Process]) -> float:
    """Of processor time, without what compiles ahead: that must not make the script's current step look slow."""
    ahead: set[int] = set()
    for each in tree[1:]:  # parents come first
        if each.is_ahead or each.parent in ahead:
            ahead.add(each.pid)
    return sum(each.cpu_seconds for each in tree if each.pid not in ahead)


def mark_as_ahead() -> None:
    _libc.prctl(_PR_SET_NAME, _AHEAD, 0, 0, 0)


def holds_more_than(limit: float, tree: Sequence[Process]) -> bool:
    """Forks share pages, which only the slower count charges once."""
    return sum(each.memory_bytes for each in tree) > limit and sum(map(_share_of_memory, tree)) > limit


def _share_of_memory(process: Process) -> int:
    try:
        found = re.search(rb"(?m)^Pss: +(\d+) kB", Path(f"/proc/{process.pid}/smaps_rollup").read_bytes())
    except OSError:
        found = None
    return int(found[1]) << 10 if found else process.memory_bytes


def adopt_orphans() -> None:
    """Keeps a descendant that makes itself a daemon below this process, where it can be counted and ended."""
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def kill(pid: int) -> None:
    """Ends a process, and the group that it leads."""
    for send in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            send(pid, signal.SIGKILL)
