"""Gives up root and every capability."""

from __future__ import annotations

import os
import struct
from pathlib import Path

from . import libc
from .policy import Policy

_DAC_OVERRIDE, _DAC_READ_SEARCH = 1, 2
_CAPABILITY_VERSION = 0x20080522
_PR_SET_SECUREBITS, _PR_SET_NO_NEW_PRIVS, _PR_CAP_AMBIENT, _AMBIENT_RAISE = 28, 38, 47, 2
_KEEP_CAPABILITIES_ACROSS_SETUID = 0b1100


def drop_privileges(policy: Policy) -> None:
    kept = _capability_to_keep() if policy.past_closed_folders else None
    if kept is not None:
        libc.prctl(_PR_SET_SECUREBITS, _KEEP_CAPABILITIES_ACROSS_SETUID)
    if policy.user is not None:
        os.setgroups(list({Path(device).stat().st_gid for device in policy.devices} - {0}))
        os.setresgid(policy.user, policy.user, policy.user)
        os.setresuid(policy.user, policy.user, policy.user)
    mask = 0 if kept is None else 1 << kept
    libc.syscall("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), struct.pack("6I", mask, mask, mask, 0, 0, 0))
    if kept is not None:
        libc.prctl(_PR_CAP_AMBIENT, _AMBIENT_RAISE, kept)  # for ptxas, which is behind the same closed folder
    libc.prctl(_PR_SET_NO_NEW_PRIVS, 1)


def _capability_to_keep() -> int:
    """To reach a Python under /root. Landlock still decides what opens. Docker offers only the broader of the two."""
    [permitted] = [line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("CapPrm")]
    return _DAC_READ_SEARCH if int(permitted.split()[1], 16) >> _DAC_READ_SEARCH & 1 else _DAC_OVERRIDE
