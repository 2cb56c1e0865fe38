"""What a worker does, whether Celery or a timer prompts it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from trimton.runner.machine import Gpu
from trimton_store.database import OUTAGES
from trimton_store.leases import claim
from trimton_store.queues import CPU
from trimton_store.submissions import Store
from trimton_store.upkeep import repeating, tidy
from trimton_store.workers import announce, idle_slots, queue_lengths, retire
from trimton_worker.announcer import announcing
from trimton_worker.attempt import Attempt
from trimton_worker.github.dispatcher import delivering
from trimton_worker.retests import retesting
from trimton_worker.site import Site, queues_of
from trimton_worker.standby import Standby


def drain(site: Site, store: Store, stopping: Callable[[], bool], standby: Standby | None = None) -> None:
    """Runs jobs, one after another, until none is left that this worker can take."""
    while not stopping() and _run_next(site, store, stopping, standby):
        pass
    if standby and not stopping():
        standby.prepare()


@contextmanager
def present(site: Site, store: Store) -> Iterator[None]:
    """Shows that this worker is alive, takes back lost jobs, makes up for lost messages, and posts comments."""

    def report_for_duty() -> None:
        with store.database.write() as session:
            announce(session, site.row(), site.settings.lease_seconds)
        tidy(store.database)
        for queue in _wanted_messages(site, store):
            store.broker.wake(queue)

    try:
        with (
            repeating(report_for_duty, site.settings.upkeep_seconds),
            delivering(store),
            announcing(store),
            retesting(store),
        ):
            yield
    finally:
        with suppress(*OUTAGES), store.database.write() as session:
            retire(session, site.name)


def _wanted_messages(site: Site, store: Store) -> list[str]:
    """Only as many as this worker could act on, so that they never pile up."""
    with store.database.read() as session:
        idle, lengths = 0 if site.refusal else idle_slots(session, site.row()), queue_lengths(session)
    return [queue for queue in site.queues for _ in range(min(idle, lengths.get(queue, 0)))]


def _run_next(site: Site, store: Store, stopping: Callable[[], bool], standby: Standby | None) -> bool:
    def run(queues: list[str], gpu: Gpu | None) -> bool:
        with store.database.write() as session:
            lease = claim(session, queues, site.name, site.settings.lease_seconds)
        if lease:
            Attempt(site, store, lease, gpu, stopping, None if gpu else standby).run()
        return lease is not None

    # Cards first: any worker can take a CPU job.
    for gpu in site.gpus:
        with site.reserve(gpu) as free:
            if free and run(queues_of(gpu), gpu):
                return True
    return site.takes_cpu_jobs and run([CPU], None)
