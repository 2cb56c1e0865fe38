"""Databases as release 0.1.0 (caec56d) filled them, from their rows."""

import json
import re
from datetime import datetime
from pathlib import Path

from alembic import command
from sqlalchemy import JSON, Boolean, DateTime, LargeBinary, MetaData, func, null, select, text

from trimton.report.bisection import listed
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
    """The facts of a report of that release that today's, in its own layout and words, does not hold."""
    report = report.replace("**", "")
    # That release said this also where it had not run the original.
    lines = recorded.replace(", as the original does", "").replace("**", "").splitlines()
    lost = [line for line in lines if not all(each in report for each in _reworded(line))]
    for table in re.findall(r"(?m)(?:^\|.*\n)+", "\n".join([*lines, ""])):
        (title, *places), _, (_, *outcomes), *_ = (row.strip("| ").split(" | ") for row in table.splitlines())
        each = f"all {len(places)} {title.lower()}s tried" if len(places) > 4 else listed(places)
        if table not in report and not (set(outcomes) == {"same"} and f"It fails this way on {each}." in report):
            lost.append(table)
    return lost


def _reworded(line):
    """What stands for it today."""
    forms = {
        r"# Triton (.*): (?:compiler )?(.*)": [r"Triton \1 fails with", r"\2"],
        r"# Assertion (.*) failed in .*": [r"\1 failed"],
        r"# (.*)": [r"\1"],
        r"- Fails (this way as far back .*)": [r"\1"],
        r"- First fixed in (\S+); .*\((https.*)\)": [r"Fixed in \1", r"\2"],
        r"- The newest release tried, (\S+), fails this way.": [r"Still fails on \1"],
        r"- The newest release tried, (\S+), passes.|- Upgrade to Triton (\S+) .*": [r"Fixed in \1\2: upgrade"],
        r"Workarounds.*|Pipeline failed.*|<details><summary>What other.*": [],
    }
    for old, new in forms.items():
        if found := re.fullmatch(old, line):
            return [found.expand(each) for each in new]
    return [] if line.startswith("|") else [line]
