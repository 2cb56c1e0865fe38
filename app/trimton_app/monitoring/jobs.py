"""Gauges that are read from the database, so that every server gives the same ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trimton_store.database import now
from trimton_store.queues import CPU
from trimton_store.tables import Repro, State
from trimton_store.workers import live_workers, queue_lengths


@dataclass(frozen=True)
class JobGauges:
    session: Session

    def collect(self) -> Iterator[Metric]:
        waiting = {CPU: 0} | queue_lengths(self.session)
        working = [worker for worker in live_workers(self.session) if not worker.refusal]
        queues = {*waiting, *(queue for worker in working for queue in worker.queues)}
        serving = {queue: sum(queue in worker.queues for worker in working) for queue in queues}
        yield _gauge("trimton_jobs", "Jobs in each state.", "state", self._states())
        yield _gauge("trimton_queue_length", "Jobs that wait in each queue.", "queue", waiting)
        yield _gauge("trimton_workers", "Workers that take jobs from each queue.", "queue", serving)
        yield _gauge("trimton_oldest_queued_seconds", "Age of each queue's oldest job.", "queue", self._ages())

    def _states(self) -> dict[str, int]:
        counted = self.session.execute(select(Repro.state, func.count()).group_by(Repro.state))
        return {state.value: 0 for state in State} | dict(counted.all())

    def _ages(self) -> dict[str, float]:
        oldest = select(Repro.queue, func.min(Repro.created_at)).where(Repro.state == State.QUEUED)
        rows = self.session.execute(oldest.group_by(Repro.queue)).all()
        return {queue: (now(self.session) - created).total_seconds() for queue, created in rows}


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in sorted(values.items()):
        gauge.add_metric([key], value)
    return gauge
