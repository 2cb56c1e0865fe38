"""Which workers are alive, and what queued jobs are waiting for."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from trimton_store.database import now
from trimton_store.queues import needed_worker
from trimton_store.tables import Repro, State, Worker


def announce(session: Session, worker: Worker, seconds: float) -> None:
    """Says that `worker` is alive, and will say so again within `seconds`."""
    worker.alive_until = now(session) + timedelta(seconds=seconds)
    session.merge(worker)


def retire(session: Session, name: str) -> None:
    session.execute(delete(Worker).where(Worker.name == name))


def forget_silent_workers(session: Session) -> None:
    session.execute(delete(Worker).where(Worker.alive_until < now(session)))


def live_workers(session: Session) -> list[Worker]:
    return list(session.scalars(select(Worker).where(Worker.alive_until >= now(session)).order_by(Worker.name)))


def queue_lengths(session: Session) -> dict[str, int]:
    lengths = select(Repro.queue, func.count()).where(Repro.state == State.QUEUED).group_by(Repro.queue)
    return dict(session.execute(lengths).all())


def idle_slots(session: Session, worker: Worker) -> int:
    running = select(func.count()).where(Repro.state == State.RUNNING, Repro.worker == worker.name)
    return worker.slots - session.execute(running).scalar_one()


def is_served(session: Session, queue: str) -> bool:
    return any(queue in worker.queues and not worker.refusal for worker in live_workers(session))


def waiting_for(session: Session, queue: str) -> str:
    """A sentence for whoever looks at a job in `queue`."""
    fitting = [worker for worker in live_workers(session) if queue in worker.queues]
    if not fitting:
        return f"Waiting for {needed_worker(queue)}. None is connected."
    if all(worker.refusal for worker in fitting):
        return f"Waiting for {needed_worker(queue)}. {fitting[0].name} takes no jobs now: {fitting[0].refusal}"
    return f"Waiting for {needed_worker(queue)} to become free."
