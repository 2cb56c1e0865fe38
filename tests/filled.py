"""Databases as release 0.1.0 (caec56d) filled them, from their rows."""

import json
import re
from datetime import datetime
from pathlib import Path

from alembic import command
from sqlalchemy import JSON, Boolean, DateTime, LargeBinary, MetaData, func, null, select, text

from trimton_store.columns import Row
from trimton_store.migrate import alembic_config

DATA = Path(__file__).parent / "data"
TOKENS_AND_OWNERS = DATA / "database-0004.jsonl"
RELEASE = DATA / "release-0.1.0"  # what came of real jobs and runs


def rows_of(session):
    tables = MetaData()
    tables.reflect(session.connection())
    return {name: session.execute(table.select()).mappings().all() for name, table in tables.tables.items()}


def fill_as_revision_0004(database, path):
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    with database.write() as session:
        Row.metadata.drop_all(session.connection())
        session.execute(text("DROP TABLE alembic_version"))
        session.execute(text("DROP TABLE IF EXISTS trigrams"))
        command.upgrade(alembic_config(session.connection()), "0004")
        (tables := MetaData()).reflect(session.connection())
        for table in tables.sorted_tables:
            for row in (line["row"] for line in lines if line["table"] == table.name):
                session.execute(table.insert().values({name: typed(table.c[name], row[name]) for name in row}))
            if database.engine.name == "postgresql" and (serial := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                session.execute(select(func.setval(sequence, func.max(serial))))
        return rows_of(session)


def typed(column, value):
    readers = {
        JSON: json.loads,
        LargeBinary: str.encode,
        Boolean: bool,
        DateTime: lambda text: datetime.fromisoformat(f"{text}Z"),
    }
    read = next((read for kind, read in readers.items() if isinstance(column.type, kind)), None)
    return null() if value is None else read(value) if read else value


def lost_from(recorded, report):
    """The lines of a report of that release that today's, in its own layout, does not hold."""
    # That release said this also where it had not run the original.
    lines = recorded.replace(", as the original does", "").replace("**", "").splitlines()
    reworded = re.compile(
        r"# |Pipeline failed|<details>|- (First|Fails this way as far|The newest release|Upgrade to)|Workarounds"
    )
    cells = {word for line in lines if line.startswith("|") for word in re.findall(r"[\d.]{5}|sm_\d+|gfx\w+", line)}
    kept = [line for line in lines if not line.startswith("|") and not reworded.match(line)]
    is_counted = re.search(r"on all \d+ (targets|releases) tried", report)
    return [each for each in (*kept, *(() if is_counted else cells)) if each not in report.replace("**", "")]
