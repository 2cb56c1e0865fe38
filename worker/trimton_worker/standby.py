"""An engine that waits for a worker's next job, with probes for recent toolchains already warm.

It is started ahead and used once, so an upload meets no process or folder that another has touched.
"""

import threading

from trimton.model.options import Options
from trimton.report.document import ResultDocument
from trimton_worker.messages import Recent, WarmUp
from trimton_worker.process import EngineProcess
from trimton_worker.site import Site

IDLE_SECONDS = 1800  # then its memory, and its hold on the cache, are given up


class Standby:
    """At most one engine for each of the worker's processes."""

    def __init__(self, site: Site) -> None:
        self._options = Options(jobs=site.cores_a_job, unconfined=not site.confined, use_gpu=False)
        self._most = site.settings.warm_toolchains
        self._recent: list[Recent] = []
        self._is_due = False
        self._waiting: tuple[EngineProcess, threading.Timer] | None = None
        self._lock = threading.Lock()

    def note(self, result: ResultDocument | None) -> None:
        """Of a job that has ended. Only the names of its release and target are kept."""
        with self._lock:
            if result and result.stats.trials and (release := result.environment.triton):
                latest = Recent(release=release, target=result.environment.target or "")
                self._recent = [latest, *(each for each in self._recent if each.release != release)][: self._most]
            self._is_due = bool(self._recent)

    def prepare(self) -> None:
        """For when no job waits: with one queued, warming up would only take its cores."""
        with self._lock:
            if self._is_due and not self._waiting:
                timer = threading.Timer(IDLE_SECONDS, self.close)
                self._waiting = EngineProcess(WarmUp(recent=self._recent, options=self._options), None), timer
                timer.daemon = True
                timer.start()
            self._is_due = False

    def take(self) -> EngineProcess | None:
        with self._lock:
            waiting, self._waiting = self._waiting, None
        if not waiting:
            return None
        engine, timer = waiting
        timer.cancel()
        if not engine.ended.is_set():
            return engine
        engine.stop()
        return None

    def close(self) -> None:
        if engine := self.take():
            engine.stop()
