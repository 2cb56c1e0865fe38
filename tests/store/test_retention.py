from dataclasses import replace
from datetime import timedelta

from sqlalchemy import select

from tests.stored import FAILURE, RESULT, add_finished, column, submission
from trimton.model.result import Status
from trimton_store.audit import list_events
from trimton_store.retention import erase_expired
from trimton_store.tables import Repro


def age(store, days):
    with store.database.write() as session:
        for repro in session.scalars(select(Repro)):
            repro.created_at -= timedelta(days=days)
            repro.finished_at = repro.finished_at and repro.finished_at - timedelta(days=days)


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
    assert (column(store, best, "group").id, column(store, best, "group").count) == (group, 2)
