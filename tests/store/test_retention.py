from dataclasses import replace
from datetime import timedelta

from fastapi.testclient import TestClient
from sqlalchemy import select

from tests.apps import app_for
from tests.stored import FAILURE, RESULT, add_finished, age, column, submission
from trimton.model.result import Bisection, Cell, Outcome, Status
from trimton_app.failures.views import detail_of
from trimton_store import triage
from trimton_store.audit import list_events
from trimton_store.browsing import get_group
from trimton_store.groups import refresh_group
from trimton_store.repros import erase
from trimton_store.retention import erase_expired
from trimton_store.tables import ExpiredCase, Repro
from trimton_store.tokens import create_token


def test_old_cases_go_but_for_each_failures_best_and_what_is_unfinished(store):
    larger, best, _ = (add_finished(store, replace(RESULT, size_after=size)) for size in (50, 30, 40))
    lone = add_finished(store, replace(RESULT, failure=replace(FAILURE, pass_name="tritongpu-pipeline")))
    add_finished(store, replace(RESULT, status=Status.NOT_REPRODUCED, failure=None))
    group = column(store, larger, "group_id")
    age(store, 2)
    recent = add_finished(store)
    queued = store.submit(submission(), "ada").id
    age(store, 29)
    with store.database.write() as session:
        session.scalar(select(Repro).filter_by(id=queued)).created_at -= timedelta(days=365)

    assert [erase_expired(store.database, 30) for _ in range(2)] == [3, 0]
    with store.database.read() as session:
        assert set(session.scalars(select(Repro.id))) == {best, lone, recent, queued}
        [event] = list_events(session, 9, repro_id=larger)
    assert (event.action, event.group_id, event.text) == ("erase", group, "It was older than 30 days.")
    assert (column(store, best, "group").id, column(store, best, "group").kept) == (group, 2)


def test_a_failure_forgets_neither_when_and_where_it_was_seen_nor_on_which_releases(store):
    def add(size, release, outcome, commit, failure=FAILURE):
        bisection = Bisection((Cell(release, outcome),), first_broken="3.5.0" if commit == "a" else None)
        result = replace(RESULT, failure=failure, size_after=size, bisection=bisection)
        return add_finished(store, result, tags={"commit": commit, "customer": "private"})

    def shown(number):
        with store.database.write() as session:
            refresh_group(session, group := get_group(session, number))
            return detail_of(session, group).model_dump()

    add(50, "3.8.0", Outcome.SAME, "a")
    best = add(30, "3.7.0", Outcome.PASSES, "b")
    add(40, "3.5.0", Outcome.SAME, "c")
    other = add(60, "3.6.0", Outcome.SAME, "d", replace(FAILURE, pass_name="another"))
    age(store, 9)
    before = shown(number := column(store, best, "group_id"))
    assert erase_expired(store.database, 7) == 2
    after = shown(number)
    assert {name for name in before if before[name] != after[name]} == {"expired", "first", "last"}
    assert [(after[end]["id"], after[end]["tags"]) for end in ("first", "last")] == [
        (None, {"commit": "a"}),
        (None, {"commit": "c"}),
    ]

    with store.database.write() as session:
        merged = triage.merge(session, number, column(store, other, "group_id"), "ada")
        secret = create_token(session, "ada")
    assert (merged.count, merged.expired, merged.first_seen, merged.fixed_in) == (4, 2, before["first_seen"], None)
    page = TestClient(app_for(store), headers={"Authorization": f"Bearer {secret}"}).get(f"/failures/{merged.id}").text
    assert "2 expired" in page and "tag=commit%3Da" in page
    with store.database.write() as session:
        for case in (best, other):
            erase(session, case)
        session.flush()
        assert not session.scalars(select(ExpiredCase)).all()
