from importlib.metadata import metadata

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from trimton_app.body_limit import limit_body
from trimton_app.dashboard.site import add_dashboard
from trimton_app.failures import routes as failures
from trimton_app.github import routes as github
from trimton_app.github import webhook
from trimton_app.monitoring import routes as monitoring
from trimton_app.monitoring import workers
from trimton_app.monitoring.requests import observe_requests
from trimton_app.problems import answer_errors
from trimton_app.repros import routes as repros
from trimton_app.repros.intake import Readers
from trimton_store.submissions import Store


def create_app(store: Store) -> FastAPI:
    about = metadata("trimton")
    # FastAPI's own /docs runs a script from a CDN, on the origin that holds the sign-in cookie.
    app = FastAPIOffline(
        title="Trimton",
        summary=about["Summary"],
        version=about["Version"],
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.store, app.state.readers = store, Readers()
    answer_errors(app)
    app.add_middleware(limit_body)
    app.add_middleware(observe_requests)
    app.include_router(repros.intake)
    app.include_router(repros.router)
    app.include_router(failures.router)
    app.include_router(workers.router)
    app.include_router(github.router)
    app.include_router(webhook.router)
    app.include_router(monitoring.router)
    add_dashboard(app)
    return app
