"""The workers and their queues, as JSON."""

from fastapi import APIRouter
from pydantic import Field

from trimton_app.problems import documented
from trimton_app.repros.routes import GUARDS
from trimton_app.repros.views import View
from trimton_app.service import Service
from trimton_store.workers import idle_slots, live_workers, queue_lengths, waiting_for

router = APIRouter(tags=["workers"], dependencies=GUARDS, responses=documented(401, 403, 422, 503))


class Worker(View):
    name: str
    queues: list[str]
    gpus: list[str]
    slots: int
    running: int
    confined: bool
    refusal: str | None = Field(description="Why it takes no jobs.")


class Queue(View):
    name: str
    queued: int
    message: str = Field(description="What its jobs wait for.")


class Fleet(View):
    workers: list[Worker]
    queues: list[Queue] = Field(description="Those that hold a job.")


@router.get("/worker")
def list_workers(service: Service) -> Fleet:
    """The workers that are alive, and what waits for one."""
    stored = Worker.model_fields.keys() - {"running"}
    with service.database.read() as session:
        workers = [
            Worker(running=each.slots - idle_slots(session, each), **{name: getattr(each, name) for name in stored})
            for each in live_workers(session)
        ]
        lengths = sorted(queue_lengths(session).items())
        queues = [Queue(name=name, queued=count, message=waiting_for(session, name)) for name, count in lengths]
    return Fleet(workers=workers, queues=queues)
