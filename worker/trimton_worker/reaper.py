"""The root of one job's processes. It leaves no process or file behind, even when the worker is killed.

It reads an order, and runs the engine on it in a child. The end of its input means stop. Its argument is the
pipe on which the engine's one question is answered.
"""

import ctypes
import os
import select
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.05
GRACE_SECONDS = 2  # for the engine to stop by itself


def main() -> int:
    # Orphans then become this process's children, and cannot slip away by leaving their session.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    order = sys.stdin.buffer.readline()
    with tempfile.TemporaryDirectory(prefix="trimton-job-", ignore_cleanup_errors=True) as folder:
        Path(folder).chmod(0o711)  # the sandbox may run as another user
        if (engine := os.fork()) == 0:
            _be_engine(order, folder)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
        try:
            return _wait_for(engine)
        finally:
            _kill_descendants()


def _be_engine(order: bytes, folder: str) -> NoReturn:
    status = 1
    try:
        # Nothing that the engine prints or starts may reach the worker's pipes.
        channel = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        tempfile.tempdir = os.environ["TMPDIR"] = folder
        from trimton_worker.engine import run_order  # here, so that the reaper stays small and has no threads

        run_order(order, channel, os.fdopen(int(sys.argv[1]), "rb"))
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _wait_for(engine: int) -> int:
    while not select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
        if (status := _reap(engine)) is not None:
            return status
    os.kill(engine, signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline and _reap(engine) is None:
        time.sleep(POLL_SECONDS)
    return 0


def _reap(engine: int) -> int | None:
    """Collects the children that have ended. Returns the engine's status as a shell would, if it is one of them."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == engine:
            status = os.waitstatus_to_exitcode(ended[1])
            return status if status >= 0 else 128 - status
    return None


def _kill_descendants() -> None:
    with suppress(ChildProcessError):  # none is left
        while True:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
