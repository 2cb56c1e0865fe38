"""Starts a fork server confined. The layers themselves are put on from the inside, by `trimton.probe.sandbox`."""

import contextlib
import json
import os
import platform
import secrets
import stat
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from trimton.errors import BadInput, CannotRun
from trimton.options import Options
from trimton.oracle import bubblewrap, visible
from trimton.probe.sandbox import landlock
from trimton.probe.sandbox.policy import EXIT_CODES, VARIABLE, Policy
from trimton.probe.sandbox.syscall_numbers import ARCHITECTURES

DISK_BYTES = 1 << 30
PROCESSES = 32
# Neither Debian's policy nor systemd's hands these out, and a container's 65,536 ids include them.
SPARE_USERS = range(60578, 61184)
INHERITED = ("LD_LIBRARY_PATH", "CUDA_DEVICE_ORDER", *(f"{api}_VISIBLE_DEVICES" for api in ("CUDA", "HIP", "ROCR")))
END_SECONDS = 10
LIMITS = {
    "processes": f"The script was stopped because it started more than {PROCESSES} processes.",
    "disk": f"The script was stopped because its files took more than {DISK_BYTES / 2**30:g} GB.",
}


def minimal_environment(python: Path) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        "PATH": f"{python.parent}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
        "PYTHONPATH": os.pathsep.join(map(str, visible.outside_packages(python))),
        "PYTHONNOUSERSITE": "1",
        "LANG": "C.UTF-8",
        "USER": "trimton",  # torch asks for it, and the user has no entry in /etc/passwd
    }


class Sandbox:
    def __init__(self, options: Options) -> None:
        _check_kernel()
        self._options = options

    def start(
        self, command: Sequence[Any], cwd: Path, env: Mapping[str, str], **settings: Any
    ) -> subprocess.Popen[bytes]:
        """As Popen. Only `cwd` may be written to. The GPUs are let in unless `env` hides them."""
        self._scratch = cwd
        readable = visible.readable_paths(Path(command[0]))
        devices = [] if env.get("CUDA_VISIBLE_DEVICES") == "" else visible.gpu_devices()
        program = bubblewrap.working_bubblewrap()
        wrapper = bubblewrap.wrapper(program, readable, devices, self._scratch) if program else []
        reading, writing = os.pipe()
        self._lifeline = os.fdopen(writing, "wb")
        with os.fdopen(reading, "rb"):
            policy = self._policy(readable, devices, wrapped=bool(program), lifeline=reading)
            self._hand_over_scratch(policy.user)
            env = {**env, "HOME": str(self._scratch), VARIABLE: json.dumps(asdict(policy))}
            self._process = subprocess.Popen([*wrapper, *command], cwd=cwd, env=env, pass_fds=[reading], **settings)
        return self._process

    def end(self) -> None:
        """The warden does it: killing the warden would leave a script's own children behind."""
        self._lifeline.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(END_SECONDS)

    def breach(self) -> BadInput | None:
        """The limit for which the warden ended the whole sandbox, if it did."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            if limit := {code: name for name, code in EXIT_CODES.items()}.get(self._process.wait(1)):
                return BadInput(f"The script or a package that it requires went over the sandbox's limit on {limit}.")
        return None

    def _policy(self, readable: Sequence[Path], devices: Sequence[Path], wrapped: bool, lifeline: int) -> Policy:
        user = secrets.choice(SPARE_USERS) if os.geteuid() == 0 else None
        # bubblewrap makes its own folders on the way to each mount.
        on_the_way = [] if wrapped else [folder for path in (*readable, self._scratch) for folder in path.parents]
        return Policy(
            scratch=str(self._scratch),
            readable=list(map(str, readable)),
            devices=list(map(str, devices)),
            user=user,
            past_closed_folders=user is not None and not _open_to_all([*readable, *on_the_way]),
            own_proc=wrapped,
            landlock=landlock.kernel_version(),
            lifeline=lifeline,
            trials=self._options.jobs,
            memory_bytes=self._options.memory_bytes,
            disk_bytes=DISK_BYTES,
            processes=PROCESSES,
        )

    def _hand_over_scratch(self, user: int | None) -> None:
        try:
            if user is not None:
                os.chown(self._scratch, user, user)
        except OSError as error:
            raise CannotRun(f"Confinement cannot leave root for user {user}: {error.strerror}.") from error


def _open_to_all(paths: Iterable[Path]) -> bool:
    return all(path.stat().st_mode & (stat.S_IXOTH if path.is_dir() else stat.S_IROTH) for path in paths)


def _check_kernel() -> None:
    if platform.machine() not in ARCHITECTURES:
        raise CannotRun(f"Confinement runs on {' and '.join(ARCHITECTURES)}, and this machine is {platform.machine()}.")
    if landlock.kernel_version() < landlock.WITH_RENAMES:
        raise CannotRun("Confinement needs Landlock from Linux 5.19 or newer, which is missing or switched off here.")
