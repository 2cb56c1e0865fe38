"""docs/tables.md is true of the schema, and its queries give what it says."""

import re
from dataclasses import replace
from pathlib import Path

from sqlalchemy import text

from tests.stored import FAILURE, RESULT, add_finished, column
from trimton.model.result import Bisection, Cell, Outcome
from trimton_store import triage
from trimton_store.tables import Triage
from trimton_store.transfer import TABLES

PAGE = (Path(__file__).parents[2] / "docs" / "tables.md").read_text()


def test_every_table_is_listed_with_columns_that_it_has():
    listed = dict(re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", PAGE, re.MULTILINE))
    assert listed.keys() == {table.name for table in TABLES}
    for table in TABLES:
        assert set(re.findall(r"`(\w+)`", listed[table.name])) <= set(table.columns.keys()), table.name


def test_the_three_queries(store):
    def add(name, branch, commit, *outcomes):
        cells = tuple(map(Cell, ("3.5.0", "3.6.0", "3.7.0"), outcomes))
        fixed = "3.7.0" if Outcome.PASSES in outcomes[1:] else None
        bisection = (
            Bisection(cells, first_broken="3.6.0", last_passing="3.5.0", first_fixed=fixed) if cells else Bisection()
        )
        result = replace(RESULT, failure=replace(FAILURE, pass_name=name), bisection=bisection, seconds=10)
        return column(store, add_finished(store, result, tags={"branch": branch, "commit": commit}), "group_id")

    def resolve(number):
        with store.database.write() as session:
            triage.set_status(session, triage.lock_group(session, number), Triage.RESOLVED, "ada")

    resolve(rare := add("rare", "main", "a", Outcome.PASSES, Outcome.SAME, Outcome.SAME))
    add("rare", "topic", "b")
    common = add("common", "main", "a", Outcome.PASSES, Outcome.SAME, Outcome.PASSES)
    for commit in "abc":
        add("common", "main", commit)
    resolve(add("gone", "main", "a"))

    with store.database.read() as session:
        answers = [session.execute(text(query)).all() for query in re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)]
    assert answers == [
        [(common, "assertion", "common", 3), (rare, "assertion", "rare", 1)],
        [("3.6.0", 2, 1)],
        [("ada", 7, 3, 1, 70)],
    ]
