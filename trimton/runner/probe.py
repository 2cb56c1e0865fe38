"""The engine's end of one fork server."""

import base64
import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import asdict
from pathlib import Path
from typing import Any

from trimton.model.errors import CannotRun, TrimtonError
from trimton.model.options import Options
from trimton.model.targets import Target
from trimton.model.toolchain import Toolchain
from trimton.model.trial import Run, Trial
from trimton.probe.request import Request
from trimton.runner.confinement.sandbox import PROBE_MAIN
from trimton.runner.confinement.trust import Trust
from trimton.runner.replies import read_reply

REPLY_BYTES = 256 << 20
LOG_BYTES = 64 << 10
CLOSE_SECONDS = 5
MOST_CONTEXTS = 6  # each takes half a gigabyte of the card, and the driver makes them one at a time

_NO_GPUS = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}
_FIXED_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    # Thread pools do not survive a fork.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


class Probe:
    """With `warm`, it has the toolchain's Triton loaded and has compiled for that target. Without, it has only torch,
    and each trial names the Triton to import. One for replays has no torch. Only a real one sees the GPUs."""

    def __init__(
        self,
        toolchain: Toolchain,
        options: Options,
        trust: Trust,
        warm: Target | None,
        replays_only: bool = False,
        real: bool = False,
    ) -> None:
        self.activity: object = None  # as a trial last told it
        self.start_up_seconds = 0.0  # for which its job waited
        self._wanted_since = time.monotonic()
        self._options = options
        self._trust = trust
        self._scratch = Path(tempfile.mkdtemp(prefix="trimton-")).resolve()
        self._sandbox = trust.sandbox(options, self._scratch)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._ids = itertools.count(1)
        self._pending: dict[int, tuple[Future[Run], Mapping[str, float]]] = {}
        self._lock = threading.Lock()
        self._death: TrimtonError | None = None
        path = [*([toolchain.triton] if warm and toolchain.triton else []), *toolchain.packages]
        settings = {
            "path": [str(folder) for folder in path],
            "scratch": str(self._scratch),
            "jobs": min(options.jobs, MOST_CONTEXTS) if real else options.jobs,
            "warm": warm and asdict(warm),
            "replays_only": replays_only,
            "real": real,
        }
        inherited = trust.environment(toolchain.python, self._scratch)
        self._inherited = list(inherited)
        self._process = self._sandbox.start(
            [toolchain.python, PROBE_MAIN, json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=self._scratch,
            env={**inherited, **_FIXED_ENVIRONMENT, **({} if real else _NO_GPUS), "TMPDIR": str(self._scratch)},
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._reader = threading.Thread(target=self._read_replies, daemon=True)
        self._reader.start()

    def hand_over(self, options: Options, trust: Trust) -> bool:
        """To the job that it was started ahead of. Says whether it is still alive."""
        self._options, self._trust = options, trust
        self.start_up_seconds, self._wanted_since = 0.0, time.monotonic()
        return not self._death and self._process.poll() is None

    def submit(self, trial: Trial, path: Sequence[Path] = (), fresh: bool = False) -> Future[Run]:
        """Cancelling the future ends the trial. A warm probe can run one `fresh` trial at a time, as if it were not."""
        future: Future[Run] = Future()
        request = self._request(trial, path)
        with self._lock:
            if self._death:
                raise self._death
            self._pending[request.id] = (future, request.limits)
        self._send({**vars(request), **({"fresh": True} if fresh else {})})
        future.add_done_callback(lambda done: self._cancel(request.id) if done.cancelled() else None)
        return future

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._requests.close()
        self._sandbox.end()
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._reader.join(CLOSE_SECONDS)
        self._replies.close()
        self._log.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _request(self, trial: Trial, path: Sequence[Path]) -> Request:
        stop = trial.stop_after
        return Request(
            id=next(self._ids),
            action=trial.action,
            files={name: base64.b64encode(content).decode() for name, content in trial.files.items()},
            entry=trial.entry,
            target=asdict(trial.target),
            path=[str(folder) for folder in path],
            switches=dict(trial.switches),
            unrelated_variables=[name for name in self._inherited if name not in trial.switches],
            home=None if self._options.unconfined else self._trust.home_of(trial),
            rights=asdict(self._trust.rights(trial)),
            real=trial.real,
            resident=trial.resident,
            traced=trial.traced,
            capture=trial.capture,
            keep_module=trial.keep_module,
            types=trial.types,
            stop_after={"stage": stop.stage, "pass": stop.pass_name, "index": stop.index} if stop else None,
            limits={
                "hang_seconds": trial.hang_seconds or self._options.hang_seconds,
                "host_seconds": trial.host_seconds or self._options.host_seconds,
                "memory_bytes": self._options.memory_bytes,
            },
            **trial.details,
        )

    def _cancel(self, request_id: int) -> None:
        self._pending.pop(request_id, None)
        self._send({"cancel": request_id})

    def _send(self, message: Mapping[str, Any]) -> None:
        with contextlib.suppress(OSError, ValueError):  # the reader reports a server that has died
            self._requests.write(json.dumps(message).encode() + b"\n")
            self._requests.flush()

    def _read_replies(self) -> None:
        try:
            while line := self._replies.readline(REPLY_BYTES):
                reply = json.loads(line)
                if "ready" in reply:
                    self.start_up_seconds = time.monotonic() - self._wanted_since
                elif "activity" in reply:
                    self.activity = reply["activity"]
                elif waiting := self._pending.pop(reply["id"], None):
                    with contextlib.suppress(InvalidStateError):
                        waiting[0].set_result(read_reply(reply, waiting[1]))
        finally:
            self._fail_pending()

    def _fail_pending(self) -> None:
        breach = self._sandbox.breach()
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - LOG_BYTES, 0))
        last_words = self._log.read(LOG_BYTES).decode(errors="replace").strip().rpartition("\n")[2][-500:]
        with self._lock:
            self._death = breach or CannotRun(f"The process that runs Triton ended unexpectedly. {last_words}".strip())
            for future, _ in list(self._pending.values()):
                with contextlib.suppress(InvalidStateError):
                    future.set_exception(self._death)
