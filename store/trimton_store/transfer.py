"""Copies a SQLite database into an unused one. It follows the declared tables, so a new table needs nothing here."""

import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import SecretStr
from sqlalchemy import Column, Select, Table, TableClause, and_, column, exists, func, select, table, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from trimton.model.errors import BadInput, CannotRun
from trimton_store.columns import AnyJson, ResultJson
from trimton_store.database import Database
from trimton_store.github.tables import Delivery
from trimton_store.migrate import migrate
from trimton_store.settings import Settings
from trimton_store.tables import Repro, Token
from trimton_store.tokens import FIRST, active
from trimton_store.workers import live_workers

TABLES = Delivery.metadata.sorted_tables  # Its module imports all other tables.
BATCH_ROWS = 500
BATCH_BYTES = 16 << 20

Values = Mapping[Any, Any]


def import_sqlite(path: Path, settings: Settings) -> dict[str, int]:
    """Gives each table's number of rows. It is one transaction, and the file is only read."""
    if not settings.database_url or not settings.database_url.get_secret_value().startswith("postgres"):
        raise BadInput("Set TRIMTON_DATABASE_URL to the Postgres database that is to take the data.")
    with _up_to_date_copy(path, settings) as source, source.read() as reading:
        if live_workers(reading):
            raise BadInput(
                f"A server or a worker is using {path}, and what it stores from now on would be lost. Stop it. "
                "If it was killed, wait until its lease has run out."
            )
        migrate(target := Database(settings))
        try:
            with target.write() as writing:
                _clear(writing)
                return _copy(reading, writing)
        except DBAPIError as error:
            raise CannotRun(f"Nothing was imported: {error.orig}") from None
        finally:
            target.engine.dispose()


@contextmanager
def _up_to_date_copy(path: Path, settings: Settings) -> Iterator[Database]:
    """The release that wrote the file can still open it afterwards."""
    if not path.is_file():
        raise BadInput(f"There is no database at {path}. Give its path, or the old server's TRIMTON_HOME.")
    with tempfile.TemporaryDirectory(prefix="trimton-import-") as folder:
        copy = Path(folder, "trimton.db")
        try:
            original = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
            with closing(original), closing(sqlite3.connect(copy)) as duplicate:
                original.execute("SELECT version_num FROM alembic_version, repros LIMIT 1")
                original.backup(duplicate)
        except sqlite3.Error as error:
            raise BadInput(f"Cannot read {path} as Trimton's database: {error}.") from None
        database = Database(settings.model_copy(update={"database_url": SecretStr(f"sqlite:///{copy}")}))
        try:
            migrate(database)
            yield database
        finally:
            database.engine.dispose()


def _clear(session: Session) -> None:
    """A server that has only started has left its first token, and nothing that anyone would miss."""
    names = ", ".join(f'"{each.name}"' for each in TABLES)
    session.execute(text(f"LOCK TABLE {names}"))
    if session.scalar(select(exists(Repro))):
        raise BadInput("The Postgres database already has cases. Nothing was changed: import into a new one.")
    if token := session.scalar(active(session).where(Token.name != FIRST, Token.printed_by.is_(None))):
        raise BadInput(f"The Postgres database has a token, {token.name}, which would be lost. Revoke it first.")
    session.execute(text(f"TRUNCATE {names}"))


def _copy(source: Session, target: Session) -> dict[str, int]:
    counts = {each.name: _copy_rows(source, target, each) for each in TABLES}
    for each in TABLES:
        for late in _forward_references(each):
            _copy_column(source, target, each, late)
        _continue_numbers(source, target, each)
    return counts


def _copy_rows(source: Session, target: Session, declared: Table) -> int:
    plain, late = _as_stored(declared), {each.name for each in _forward_references(declared)}
    count = 0
    for batch in _batches(_rows(source, select(*(each for each in plain.c if each.name not in late)))):
        target.execute(plain.insert(), batch)
        count += len(batch)
    return count


def _copy_column(source: Session, target: Session, declared: Table, late: Column[Any]) -> None:
    for row in _rows(source, select(*declared.primary_key, late).where(late.is_not(None))):
        same = and_(*(key == row[key.name] for key in declared.primary_key))
        target.execute(declared.update().where(same).values({late: row[late.name]}))


def _forward_references(declared: Table) -> list[Column[Any]]:
    """Columns whose other row may come later, as a merged failure's does."""
    later = TABLES[TABLES.index(declared) :]
    return [key.parent for key in declared.foreign_keys if key.column.table in later]


def _as_stored(declared: Table) -> TableClause:
    """A result that passed through its model would be rewritten in today's schema."""
    kinds = {each.name: AnyJson() if isinstance(each.type, ResultJson) else each.type for each in declared.columns}
    return table(declared.name, *(column(name, kind) for name, kind in kinds.items()))


def _rows(session: Session, query: Select[Any]) -> Iterable[Values]:
    return session.connection().execute(query).mappings()


def _batches(rows: Iterable[Values]) -> Iterator[list[Values]]:
    batch: list[Values] = []
    size = 0
    for row in rows:
        batch.append(dict(row))
        size += sum(len(value) for value in row.values() if isinstance(value, str | bytes))
        if len(batch) >= BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _continue_numbers(source: Session, target: Session, declared: Table) -> None:
    """Also past the numbers of erased rows, where a number is an address."""
    if (serial := declared.autoincrement_column) is None:
        return
    given_out = source.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": declared.name})
    if last := max(given_out or 0, source.scalar(select(func.max(serial))) or 0):
        target.execute(select(func.setval(func.pg_get_serial_sequence(declared.name, serial.name), last)))
