from dataclasses import replace

import pytest
from alembic import command
from sqlalchemy import select, text

from tests.dashboard.visits import ONE_DATABASE
from tests.filled import RELEASE, TOKENS_AND_OWNERS, fill_as_revision_0004, rows_of
from tests.stored import add_finished, column, deliver, take
from trimton.model.errors import CannotRun
from trimton.probe.launches import Origin, SourceLine
from trimton_store.browsing import output_files
from trimton_store.migrate import alembic_config, migrate
from trimton_store.precedents import bisect_later
from trimton_store.tables import Repro, Scope
from trimton_store.tokens import ADMIN, create_token, find_token


def test_the_revisions_build_exactly_the_declared_tables(store):
    with store.database.write() as session:
        command.check(alembic_config(session.connection()))


def test_migrating_again_keeps_the_data(store):
    repro_id = add_finished(store)
    migrate(store.database)
    assert column(store, repro_id, "size_after") == 50


def test_a_database_from_a_newer_version_is_refused(store):
    with store.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CannotRun, match="newer Trimton"):
        migrate(store.database)


@pytest.mark.parametrize("rows", [TOKENS_AND_OWNERS, RELEASE / "database.jsonl"], ids=["owners", "jobs"])
def test_a_database_of_the_last_release_keeps_every_row(store, rows):
    before = fill_as_revision_0004(store.database, rows)
    assert before["uploads"] and before["artifacts"] and before["github_deliveries"]
    migrate(store.database)
    with store.database.write() as session:
        command.check(alembic_config(session.connection()))
        after = rows_of(session)
        for table in before.keys() - {"alembic_version"}:
            kept = [name for row in before[table][:1] for name in row if name not in ("may_submit", "search_text")]
            old, new = (sorted(str([row[name] for name in kept]) for row in rows[table]) for rows in (before, after))
            assert old == new, table


def test_the_last_releases_tokens_keep_their_cases(store):
    before = fill_as_revision_0004(store.database, TOKENS_AND_OWNERS)
    assert len(before["uploads"]) == 4 and before["sign_ins"]
    migrate(store.database)
    with store.database.write() as session:

        def changeable(secret):
            return {
                repro.name for repro in session.scalars(select(Repro)) if find_token(session, secret).may_change(repro)
            }

        assert changeable("operator") == {"printed.py", "earlier.py", "ada.py", "bot.py"}
        assert changeable("ada") == {"ada.py"}
        assert changeable("viewer") == changeable("namesake") == set()
        assert (find_token(session, "printed"), find_token(session, "earlier-ada")) == (None, None)
        assert find_token(session, create_token(session, "new", ADMIN)).may(Scope.ADMIN)
    assert column(store, add_finished(store), "size_after") == 50


def stored_mistake(store):
    """The last release's case of a bad `arange`, and its result as it would be today for some kernel."""
    fill_as_revision_0004(store.database, RELEASE / "database.jsonl")
    migrate(store.database)
    with store.database.read() as session:
        repro = session.scalar(select(Repro).filter_by(name="range.py"))
        result = repro.result.to_result(output_files(session, repro))

    def today(kernel="fill", line="tl.store(out + tl.arange(0, 3), doubled)"):
        return replace(
            result, origin=Origin(kernel, SourceLine("range.py", 7), failing=SourceLine("range.py", 9, line))
        )

    return repro, today


def test_a_kernels_mistake_that_the_last_release_stored_is_known(store):
    repro, today = stored_mistake(store)
    results = (today("other"), today(line="tl.arange(0, 5)"), today(), today())
    cases = [add_finished(store, each, name="range.py") for each in results]
    assert [column(store, each, "novelty") for each in cases] == ["new", "new", "known", "known"]
    assert column(store, cases[-1], "group_id") == repro.group_id


@ONE_DATABASE
def test_a_later_bisection_leaves_such_a_case_in_its_failure(store):
    repro, today = stored_mistake(store)
    with store.database.write() as session:
        session.get(Repro, repro.number).completeness = 1
        bisect_later(session, repro.id, "ada")
    deliver(store, take(store), today())
    for case in (repro.id, add_finished(store, today(), name="range.py")):
        assert column(store, case, "group_id") == repro.group_id
