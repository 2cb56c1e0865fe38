import ssl
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from fastapi.testclient import TestClient
from sqlalchemy import select

from tests.apps import ReadsHere, app_for
from tests.github.events import github_settings, issue_url
from tests.github.fake import FakeGitHub
from tests.github.rendered import Rendered
from tests.stored import RESULT, add_finished, deliver, postgres, store, submission, take
from trimton_store.github import posting
from trimton_store.github.status import delivery_status
from trimton_store.github.tables import Delivery, Pace
from trimton_store.leases import hold
from trimton_store.repros import get_repro
from trimton_store.results import finish, store_progress
from trimton_store.settings import Settings
from trimton_store.submissions import Store
from trimton_store.tables import Repro, State
from trimton_worker.github.api import connect
from trimton_worker.github.dispatcher import deliver_next

__all__ = ["postgres", "store"]

_tls_context = cache(ssl.create_default_context)


@dataclass
class Bot:
    """The service in this process. The test plays the engine, prompts the dispatcher and moves the clock."""

    store: Store
    github: FakeGitHub

    def configure(self, **changes):
        place = self.store.settings.model_dump(include={"home", "database_url"})
        self.store.database.engine.dispose()
        self.store = Store.open(Settings(**place | github_settings(self.github) | changes))

    @property
    def client(self):
        return TestClient(app_for(self.store, ReadsHere))

    def add_case(self, result=RESULT, issue=1, **changes):
        return add_finished(self.store, result, github_issue=issue and issue_url(issue), **changes)

    def start_job(self):
        self.store.submit(submission(github_issue=issue_url()), "ada")
        return take(self.store)

    def advance(self, lease, step, script="import triton\n", final=False):
        with self.store.database.write() as session:
            store_progress(session, hold(session, lease), step, "", 0, 0)
        deliver(self.store, lease, replace(RESULT, artifacts={"minimized.py": script}), final)
        self.work()

    def fail(self, lease):
        with self.store.database.write() as session:
            finish(session, hold(session, lease), State.FAILED, "No module named 'flash'")
        self.work()

    def posted_script(self):
        [comment] = self.github.bot_comments(1)
        [script] = Rendered(comment).blocks("python")
        return script

    def work(self):
        with connect(self.store.settings) as http:
            while deliver_next(self.store, http):
                pass

    def wait(self, seconds):
        with self.store.database.write() as session:
            for row in [*session.scalars(select(Delivery)), *session.scalars(select(Pace))]:
                for name in ("due_at", "lease_until", "paused_until", "booked_until"):
                    if moment := getattr(row, name, None):
                        setattr(row, name, moment - timedelta(seconds=seconds))
        self.work()

    def post(self, repro_id, issue=None):
        with self.store.database.write() as session:
            posting.post(session, self.store.settings, repro_id, issue)
        self.work()

    def cancel(self, repro_id):
        with self.store.database.write() as session:
            posting.cancel(session, repro_id)

    def status(self, repro_id):
        with self.store.database.read() as session:
            return delivery_status(session, self.store.settings, get_repro(session, repro_id))

    def jobs(self):
        with self.store.database.read() as session:
            return list(session.scalars(select(Repro)))


@pytest.fixture(autouse=True)
def _certificates_are_read_once(monkeypatch):
    """Each HTTP client would read them anew, though the stand-in has no TLS."""
    monkeypatch.setattr(ssl, "create_default_context", _tls_context)


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def app_key(github):
    """The private key, as GitHub hands it out, of an app that the fake knows."""
    key = rsa.generate_private_key(65537, 2048)
    github.app_key = key.public_key()
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


@pytest.fixture
def bot(store, github):
    bot = Bot(store, github)
    bot.configure()
    yield bot
    bot.store.database.engine.dispose()
