"""Connections and transactions that behave alike on SQLite and Postgres."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import Session

from trimton.errors import BadInput
from trimton_store.settings import Settings

# A process that stalls inside a transaction would otherwise hold its row locks for ever.
POSTGRES_SESSION = "-c idle_in_transaction_session_timeout=20s"
# What is worth trying again. Postgres reports that timeout as an internal error.
OUTAGES = (OperationalError, InternalError, PoolTimeout)


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.engine = _sqlite(url) if url.get_backend_name() == "sqlite" else _postgres(url)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Keep it short: on SQLite it excludes every other writer."""
        with Session(self.engine.execution_options(writes=True), expire_on_commit=False) as session, session.begin():
            yield session


def now(session: Session) -> datetime:
    """The database's clock, so that machines whose clocks differ still agree on a lease."""
    if _is_sqlite(session):
        return datetime.now(UTC)
    moment: datetime = session.execute(select(func.clock_timestamp())).scalar_one()
    return moment.astimezone(UTC)


def take_turn(session: Session, key: str) -> None:
    """Waits until no other writing transaction holds `key`, and holds it until this one ends."""
    if not _is_sqlite(session):
        session.execute(select(func.pg_advisory_xact_lock(zlib.crc32(key.encode(errors="replace")))))


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot keep data in {settings.home}: {error.strerror}. Set TRIMTON_HOME.") from None
        return URL.create("sqlite", database=str(settings.home / "trimton.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("sqlite", "postgres", "postgresql"):
            return url
    except (ArgumentError, ValueError):
        pass
    raise BadInput("TRIMTON_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH.")


def _postgres(url: URL) -> Engine:
    return create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={"connect_timeout": 5, "options": POSTGRES_SESSION, "client_encoding": "utf8"},
    )


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": 30, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A deferred transaction that later writes fails at once, without waiting, if another has written meanwhile.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

    return engine
