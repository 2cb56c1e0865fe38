from typing import Literal

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, PROCESS_COLLECTOR, generate_latest
from pydantic import BaseModel, Field
from sqlalchemy import select

from trimton_app.auth.bearer import MAY_READ
from trimton_app.monitoring.jobs import JobGauges
from trimton_app.monitoring.requests import REQUEST_SECONDS
from trimton_app.problems import documented
from trimton_app.service import Service

router = APIRouter(tags=["monitoring"], responses=documented(503))


class Health(BaseModel):
    status: Literal["ok", "degraded"] = Field(description="Degraded: the broker is down. Uploads are kept, and wait.")


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
def health(service: Service) -> Health:
    """Whether this server can take uploads. It needs no token."""
    with service.database.read() as session:
        session.execute(select(1))
    return Health(status="ok" if service.broker.is_reachable() else "degraded")


@router.get(
    "/metrics",
    dependencies=[MAY_READ],
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, **documented(401)},
)
def metrics(service: Service) -> Response:
    """Jobs, queues, workers and requests, for Prometheus."""
    with service.database.read() as session:
        jobs = generate_latest(JobGauges(session))
    text = jobs + generate_latest(REQUEST_SECONDS) + generate_latest(PROCESS_COLLECTOR)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
