"""Fixtures and inputs for tests that work on the store directly. A conftest.py imports the fixtures."""

import itertools
import shutil
from dataclasses import replace
from datetime import timedelta
from functools import cache

import pytest
from sqlalchemy import Engine, event, select

from tests.servers import Postgres
from trimton.masking.results import quoted_script
from trimton.model.case import Hints
from trimton.model.failure import Failure, Kind
from trimton.model.result import Result, Status
from trimton.report.document import ResultDocument
from trimton.report.files import output_files
from trimton_store.database import Database
from trimton_store.leases import claim, hold
from trimton_store.migrate import migrate
from trimton_store.queues import CPU
from trimton_store.repros import get_repro
from trimton_store.results import finish, store_result
from trimton_store.settings import Settings
from trimton_store.submissions import Store, Submission
from trimton_store.tables import Repro, State

FAILURE = Failure(Kind.ASSERTION, "ttgir", "tritongpu-coalesce", "Assertion `a < b' failed.", "a < b", "coalesce")
RESULT = Result(
    Status.MINIMIZED,
    "An assertion fails in tritongpu-coalesce.",
    "3.6.0",
    "sm_90",
    failure=FAILURE,
    artifacts={"minimized.py": "import triton\n", "original.py": "import triton\nprint(1)\n"},
    size_before=500,
    size_after=50,
)

_numbers = itertools.count()


class _Statements(dict):
    """SQLAlchemy compiles each statement anew for each engine, which is a third of a short test's time."""

    def get(self, key):
        dialect, *statement = key
        return super().get((dialect.name, *statement))

    def __setitem__(self, key, compiled):
        dialect, *statement = key
        super().__setitem__((dialect.name, *statement), compiled)


_statements = _Statements()


@event.listens_for(Engine, "engine_connect")
def _share_statements(connection):
    connection.execution_options(compiled_cache=_statements)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """An empty, migrated store with no broker and no worker, on each database."""
    home, url = tmp_path / "home", None
    if request.param == "postgres":
        server = request.getfixturevalue("postgres")
        url = server.new_database(template=_migrated_postgres(server))
    else:
        shutil.copytree(_migrated_home(tmp_path.parent / "migrated"), home)
    opened = Store.open(Settings(home=home, database_url=url, broker_url=None))
    yield opened
    opened.database.engine.dispose()


@cache
def _migrated_home(home):
    _migrate(home=home, database_url=None)
    return home


@cache
def _migrated_postgres(server):
    _migrate(database_url=(url := server.new_database()))
    return url.rpartition("/")[2]


def _migrate(**settings):
    migrate(database := Database(Settings(**settings)))
    database.engine.dispose()


def submission(**changes):
    """Each differs from all before it."""
    script = f"import triton\nprint({next(_numbers)})\n".encode()
    return replace(Submission("repro.py", script, Hints(gpu="sm_90")), **changes)


def take(store, seconds=600, worker="worker-a", queues=(CPU,)):
    with store.database.write() as session:
        return claim(session, queues, worker, seconds)


def deliver(store, lease, result=RESULT, final=True):
    """Does what a worker does with a result."""
    with store.database.write() as session:
        repro = hold(session, lease)
        store_result(session, repro, ResultDocument.of(result), output_files(result), quoted_script(result))
        if final:
            finish(session, repro, State.DONE)


def add_finished(store, result=RESULT, **changes):
    """Returns the id of a new case with this result. No other job may be queued."""
    repro = store.submit(submission(**changes), "ada")
    deliver(store, take(store), result)
    return repro.id


def age(store, days):
    """Moves every case that far into the past."""
    with store.database.write() as session:
        for repro in session.scalars(select(Repro)):
            repro.created_at -= timedelta(days=days)
            repro.finished_at = repro.finished_at and repro.finished_at - timedelta(days=days)


def column(store, repro_id, name):
    with store.database.read() as session:
        return getattr(get_repro(session, repro_id), name)
