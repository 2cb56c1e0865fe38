from dataclasses import replace
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select

from tests.stored import FAILURE, RESULT, add_finished, column, deliver, submission, take
from trimton.model.result import Bisection, Cell, Outcome, Status
from trimton.report import document
from trimton_store.columns import Row
from trimton_store.repros import erase, get_repro, output_names, read_file
from trimton_store.tables import Group

FIXED = Bisection(
    releases=(Cell("3.6.0", Outcome.SAME), Cell("3.7.0", Outcome.PASSES), Cell("3.8.0", Outcome.UNAVAILABLE)),
    targets=(Cell("sm_80", Outcome.OTHER, "out of resources"),),
    first_fixed="3.7.0",
)


def groups(store):
    with store.database.read() as session:
        return session.scalars(select(Group).order_by(Group.id)).all()


def test_each_result_replaces_the_one_before_and_extends_the_curve(store):
    repro_id = store.submit(submission(), "ada").id
    lease = take(store)
    deliver(store, lease, replace(RESULT, size_after=200, seconds=2, artifacts={"early.py": ""}), final=False)
    deliver(store, lease, replace(RESULT, seconds=5, bisection=FIXED), final=False)
    deliver(store, lease, replace(RESULT, seconds=9, bisection=FIXED))
    with store.database.read() as session:
        repro = get_repro(session, repro_id)
        assert output_names(session, repro) == ["minimized.py", "original.py", "report.md", "result.json"]
        assert [(sample.seconds, sample.size) for sample in repro.samples] == [(0, 500), (2, 200), (5, 50)]
        assert [(cell.axis, cell.value, cell.outcome) for cell in repro.cells] == [
            ("releases", "3.6.0", "same"),
            ("releases", "3.7.0", "passes"),
            ("releases", "3.8.0", "unavailable"),
            ("targets", "sm_80", "other"),
        ]
        assert [line.text for line in repro.log] == ["Started on worker-a.", "Done."]
        assert repro.group.count == 1


def test_nul_and_lone_surrogates_are_stored(store):
    failure = replace(FAILURE, message="a\0b\udcffc")
    repro_id = add_finished(store, replace(RESULT, failure=failure, artifacts={"minimized.py": "x\0\ud800"}))
    with store.database.read() as session:
        repro = get_repro(session, repro_id)
        assert repro.result.failure.message == repro.group.message == "a\ufffdb\ufffdc"
        assert read_file(session, repro, "minimized.py").decode() == "x\ufffd\ufffd"


def test_large_numbers_and_times_come_back_alike(store):
    repro_id = add_finished(store, replace(RESULT, trials=2**33))
    assert column(store, repro_id, "trials") == 2**33
    assert abs(column(store, repro_id, "finished_at") - datetime.now(UTC)) < timedelta(minutes=10)


def test_a_group_follows_its_smallest_case(store):
    large = add_finished(store, replace(RESULT, size_after=90))
    small = add_finished(store, replace(RESULT, size_after=40, bisection=FIXED))
    last = add_finished(store, replace(RESULT, size_after=60))
    [group] = groups(store)
    assert (group.count, group.smallest_id, group.smallest_size) == (3, small, 40)
    assert (group.fixed_in, group.tested_through) == ("3.7.0", "3.7.0")
    assert (group.first_seen, group.last_seen) == (
        column(store, large, "created_at"),
        column(store, last, "created_at"),
    )
    with store.database.write() as session:
        erase(session, small)
    [group] = groups(store)
    assert (group.count, group.smallest_id, group.fixed_in) == (2, last, None)


def test_a_new_signature_version_leaves_old_groups_intact(store, monkeypatch):
    add_finished(store)
    monkeypatch.setattr(document, "SIGNATURE_VERSION", 1000)
    add_finished(store)
    old, new = groups(store)
    assert (old.count, new.count, new.signature_version, new.signature) == (1, 1, 1000, old.signature)


def test_a_case_whose_failure_is_withdrawn_leaves_its_group(store):
    store.submit(submission(), "ada")
    lease = take(store)
    deliver(store, lease, final=False)
    deliver(store, lease, replace(RESULT, status=Status.NOT_REPRODUCED, failure=None))
    assert groups(store) == []


def test_erasing_leaves_no_row_but_the_record_of_it(store):
    repro_id = add_finished(store, replace(RESULT, bisection=FIXED))
    with store.database.write() as session:
        erase(session, repro_id)
    with store.database.read() as session:
        tables = Row.metadata.sorted_tables
        left = [table.name for table in tables if session.scalar(select(func.count()).select_from(table))]
        assert left == ["audit_events"]
