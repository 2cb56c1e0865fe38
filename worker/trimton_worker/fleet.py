"""The Celery worker."""

import logging
import mmap
from contextlib import ExitStack
from functools import cache

from celery import signals

from trimton_store.database import OUTAGES
from trimton_store.queues import CLAIM_TASK, Broker
from trimton_store.submissions import Store
from trimton_worker.site import Site
from trimton_worker.standby import Standby
from trimton_worker.work import drain, present

# Workers know of each other through the database alone.
WORKER_OPTIONS = {
    "pool_cls": "prefork",
    "quiet": True,
    "without_gossip": True,
    "without_heartbeat": True,
    "without_mingle": True,
}

logger = logging.getLogger(__name__)


def run_celery(site: Site) -> int:
    celery = Broker(site.settings).celery
    assert celery is not None
    # Shared with the pool's children. Celery's own shutdown would wait for jobs that can take an hour.
    stopping = mmap.mmap(-1, 1)

    standby = Standby(site)  # each child fills its own copy, whose engine ends with it

    @cache
    def store_of_child() -> Store:
        """Connections must not cross a fork."""
        return Store.open(site.settings)

    def claim() -> None:
        try:
            drain(site, store_of_child(), lambda: bool(stopping[0]), standby)
        except OUTAGES as error:
            logger.warning("The database is unreachable: %s", error)

    def stop(**_: object) -> None:
        stopping[0] = 1

    with ExitStack() as running:

        def ready(**_: object) -> None:
            running.enter_context(present(site, Store.open(site.settings)))
            logger.info("Worker %s takes jobs from: %s", site.name, ", ".join(site.queues))

        celery.task(claim, name=CLAIM_TASK)
        signals.setup_logging.connect(_keep_our_logging)
        signals.worker_ready.connect(ready)
        signals.worker_shutting_down.connect(stop)
        worker = celery.Worker(hostname=site.name, queues=site.queues, concurrency=site.slots, **WORKER_OPTIONS)
        worker.start()
    return int(worker.exitcode or 0)


def _keep_our_logging(**_: object) -> None:
    """Celery leaves logging alone once this signal has a receiver."""
