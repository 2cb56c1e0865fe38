"""The worker that a server with no broker starts. It polls the database, and ends when its input does."""

import os
import signal
import sys
import threading
from contextlib import ExitStack, closing

from trimton.runner.machine import local_gpus
from trimton_store.logs import start_logging
from trimton_store.settings import load_settings
from trimton_store.submissions import Store
from trimton_store.upkeep import repeating
from trimton_worker.sandbox import insist_on_sandbox
from trimton_worker.site import Site, default_slots
from trimton_worker.standby import Standby
from trimton_worker.work import drain, present

POLL_SECONDS = 0.25


def main() -> None:
    start_logging()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_end_with_input, daemon=True).start()
    settings, gpus, stopping = load_settings(), local_gpus(), threading.Event()
    store = Store.open(settings)
    site = Site(settings, gpus, settings.slots or default_slots(gpus), confined=not settings.unconfined)
    insist_on_sandbox(site, store)
    with ExitStack() as running:
        running.enter_context(present(site, store))
        standby = running.enter_context(closing(Standby(site)))
        for _ in range(site.slots):
            running.enter_context(repeating(lambda: drain(site, store, stopping.is_set, standby), POLL_SECONDS))
        running.callback(stopping.set)
        stopping.wait()


def _end_with_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main()
