"""Fetches releases in the background, ahead of the trials that will want them."""

import shutil
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from trimton.toolchains.cache import cache_folder
from trimton.toolchains.provision import use_triton
from trimton.toolchains.watcher import Watcher

AT_ONCE = 3  # each waits for the network about half of its time
SPARE_BYTES = 5e9  # of free disk: a guess must not take the room that the run needs


class Prefetcher:
    """Only a head start: whoever needs a release still asks for it, waits for it, and meets any error itself."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(AT_ONCE, "prefetch")
        self._fetches: dict[str, tuple[Future[None], threading.Event]] = {}
        self._held = ExitStack()  # or a small cache would evict one before its turn

    def want(self, releases: Sequence[str]) -> None:
        """In this order, and in place of all that was wanted before."""
        for release, (future, stop) in list(self._fetches.items()):
            if future.cancel() or (release not in releases and not future.done()):
                stop.set()
                del self._fetches[release]
        for release in releases:
            if release not in self._fetches:
                stop = threading.Event()
                self._fetches[release] = self._pool.submit(self._fetch, release, stop), stop

    def close(self) -> None:
        self.want(())
        self._pool.shutdown()
        self._held.close()

    def _fetch(self, release: str, stop: threading.Event) -> None:
        if shutil.disk_usage(cache_folder()).free > SPARE_BYTES:
            self._held.enter_context(use_triton(release, Watcher(stop=stop)))
