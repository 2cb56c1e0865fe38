"""Puts the two layers on: one around the fork server, and a tighter one around each trial."""

from __future__ import annotations

import json
import os
import resource
import socket
from pathlib import Path

from .. import processes
from . import identity, landlock, libc, rules, seccomp, usage, warden
from .policy import VARIABLE, Policy

PLAIN_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# The parts of /proc that describe the machine, and no process.
MACHINE_FACTS = tuple(
    f"/proc/{name}"
    for name in ("cpuinfo", "meminfo", "stat", "devices", "modules", "filesystems", "driver", "sys/vm", "version")
)
OPEN_FILES = 1024
# Processes are counted by polling. This hard limit on threads and processes together holds between two polls.
SPARE_THREADS = 256 + 2 * (os.cpu_count() or 1)
_PR_SET_DUMPABLE = 4


def confine_server_if_asked() -> Policy | None:
    if VARIABLE not in os.environ:
        return None
    policy = Policy(**json.loads(os.environ.pop(VARIABLE)))
    _confine_server(policy)
    return policy


def _confine_server(policy: Policy) -> None:
    """Returns in a confined child. The caller stays behind as its warden."""
    # If memory runs out between two polls, the kernel picks its victim here.
    Path("/proc/self/oom_score_adj").write_text("900")
    identity.drop_privileges(policy)
    processes.adopt_orphans()
    wardens_end, servers_end = socket.socketpair()
    if server := os.fork():
        servers_end.close()
        _, listeners, _, _ = socket.recv_fds(wardens_end, 1, 1)
        warden.guard(server, next(iter(listeners), None), policy)
    wardens_end.close()
    os.close(policy.lifeline)
    with servers_end:
        _restrict_server(policy, servers_end)


def confine_trial(policy: Policy, folder: Path) -> None:
    _limit_threads(SPARE_THREADS)
    os.environ["HOME"] = str(folder)
    # Without a /proc of its own, it would see other processes' command lines.
    facts = ("/proc",) if policy.own_proc else MACHINE_FACTS
    grants = [*_common_grants(policy), *((path, landlock.READ) for path in facts)]
    landlock.restrict([*grants, ("/proc/self", _proc_rights(policy)), (str(folder), landlock.OWN)], policy.landlock)
    seccomp.install(rules.TRIAL)


def _restrict_server(policy: Policy, warden_socket: socket.socket) -> None:
    os.setsid()
    processes.die_with_parent()
    libc.prctl(_PR_SET_DUMPABLE, 1)  # The change of user cleared it, which hides /proc/PID from the warden.
    Path("/proc/self/oom_score_adj").write_text("1000")
    _limit_threads(SPARE_THREADS * (policy.trials + 8))
    _lower(resource.RLIMIT_FSIZE, policy.disk_bytes)
    _lower(resource.RLIMIT_NOFILE, OPEN_FILES + 16 * policy.trials)
    _lower(resource.RLIMIT_CORE, 0)
    grants = [*_common_grants(policy), ("/proc", _proc_rights(policy)), (policy.scratch, landlock.OWN)]
    landlock.restrict(grants, policy.landlock)
    if policy.landlock < landlock.WITH_SIGNALS:
        listener = seccomp.install(rules.SIGNALS)
        socket.send_fds(warden_socket, [b"."], [listener])
        os.close(listener)
    seccomp.install([*rules.SERVER, *(rules.TRUNCATION if policy.landlock < landlock.WITH_TRUNCATION else ())])


def _common_grants(policy: Policy) -> list[tuple[str, int]]:
    devices = [(path, landlock.USE) for path in (*PLAIN_DEVICES, *policy.devices)]
    return [*devices, *((path, landlock.READ) for path in policy.readable)]


def _proc_rights(policy: Policy) -> int:
    """CUDA names its threads by writing to /proc."""
    return landlock.USE if policy.devices else landlock.READ


def _limit_threads(spare: int) -> None:
    _lower(resource.RLIMIT_NPROC, usage.threads_of_this_user() + spare)


def _lower(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))
