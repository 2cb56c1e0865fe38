import random
from dataclasses import replace

import pytest
from sqlalchemy import select

from tests.dashboard.visits import ONE_DATABASE
from tests.stored import FAILURE, RESULT, add_finished, column, deliver, submission, take
from trimton.model.errors import BadInput
from trimton.model.failure import Kind
from trimton.model.result import Bisection, Cell, Outcome, Result, Status
from trimton.probe.launches import Origin, SourceLine
from trimton_store import triage
from trimton_store.browsing import get_group
from trimton_store.filters import Filters
from trimton_store.repros import erase, list_repros
from trimton_store.tables import Group, Repro, Tag, Triage

OTHER = replace(RESULT, failure=replace(FAILURE, essence="b < c"))
BAD_RANGE = replace(FAILURE, kind=Kind.FRONTEND_ERROR, stage="frontend", pass_name=None, essence="power of 2")


def seen(store, result=RESULT, **changes):
    case = add_finished(store, result, **changes)
    return column(store, case, "group_id"), column(store, case, "novelty")


def decide(store, status, number=1):
    with store.database.write() as session:
        triage.set_status(session, triage.lock_group(session, number), status, "ada")


def group(store, number=1):
    with store.database.read() as session:
        return get_group(session, number)


def from_kernel(failure, file="ops/norm.py", kernel="forward", line=5, code="tl.arange(0, 3)"):
    origin = Origin(kernel, SourceLine(file, line), failing=SourceLine(file, line + 1, code))
    return replace(RESULT, failure=failure, origin=origin)


def test_a_failure_is_new_then_known_and_regresses_only_once_resolved(store):
    assert [seen(store), seen(store), seen(store, OTHER)] == [(1, "new"), (1, "known"), (2, "new")]
    decide(store, Triage.IGNORED)
    assert (seen(store), group(store).status) == ((1, "known"), "ignored")
    early = store.submit(submission(), "ada").id
    decide(store, Triage.RESOLVED)
    deliver(store, take(store))
    assert (column(store, early, "novelty"), group(store).status) == ("known", "resolved")
    assert [seen(store), seen(store), group(store).status] == [(1, "regressed"), (1, "known"), "open"]


@ONE_DATABASE
def test_an_identical_upload_after_the_resolution_is_a_regression(store):
    same = submission()
    first = store.submit(same, "ada").id
    deliver(store, take(store))
    assert store.submit(same, "ada").id == first
    decide(store, Triage.RESOLVED)
    again = store.submit(same, "ada").id
    deliver(store, take(store))
    assert (column(store, again, "novelty"), store.submit(same, "ada").id) == ("regressed", again)


@ONE_DATABASE
def test_a_regression_that_does_not_hold_leaves_the_failure_resolved(store):
    seen(store)
    decide(store, Triage.RESOLVED)
    case = store.submit(submission(), "ada").id
    deliver(store, lease := take(store), final=False)
    assert (column(store, case, "novelty"), group(store).status) == ("regressed", "open")
    deliver(store, lease, Result(Status.NOT_REPRODUCED, "The failure did not come back.", "3.6.0", "sm_90"))
    assert (column(store, case, "novelty"), group(store).status) == (None, "resolved")


@ONE_DATABASE
@pytest.mark.parametrize(
    ("failure", "first", "second", "are_one"),
    [
        (BAD_RANGE, {}, {"kernel": "backward"}, False),
        (BAD_RANGE, {}, {"file": "ops/rope.py"}, False),
        (BAD_RANGE, {}, {"line": 80, "code": "tl.arange(0, 5)"}, True),
        (BAD_RANGE, {"file": "repro.py"}, {"file": "repro.py", "code": "tl.arange(0, K)"}, False),
        (BAD_RANGE, {"file": "repro.py"}, {"file": "repro.py", "code": "tl.arange(0,3)  # why"}, True),
        (FAILURE, {}, {"kernel": "backward", "file": "ops/rope.py"}, True),
    ],
)
def test_a_kernels_own_mistake_is_grouped_by_its_origin(store, failure, first, second, are_one):
    numbers = {seen(store, from_kernel(failure, **each))[0] for each in (first, second)}
    assert (len(numbers) == 1) == are_one


@ONE_DATABASE
def test_of_equal_sizes_the_most_complete_case_is_opened(store):
    bisected = add_finished(store, replace(RESULT, bisection=Bisection((Cell("3.9.0", Outcome.PASSES),))))
    add_finished(store)
    add_finished(store, replace(RESULT, size_before=20, size_after=20))  # It was only counted.
    assert group(store).smallest_id == bisected
    assert add_finished(store, replace(RESULT, size_after=49)) == group(store).smallest_id


def test_later_cases_follow_a_merge_and_the_split_that_undoes_it(store):
    seen(store)
    stranger = add_finished(store, OTHER)
    with store.database.write() as session:
        triage.assign(session, triage.lock_group(session, 2), "bob", "ada")
        assert (triage.merge(session, 2, 1, "ada").count, get_group(session, 2).assignee) == (2, "bob")
    later = add_finished(store, OTHER)
    assert (column(store, later, "group_id"), column(store, later, "novelty")) == (1, "known")
    with store.database.write() as session:
        assert triage.split(session, 1, [stranger, later], "ada").id == 3
    assert [seen(store), seen(store, OTHER)] == [(1, "known"), (3, "known")]


@pytest.mark.parametrize("seed", [1, 2])
def test_groups_stay_true_to_their_cases_through_any_changes(store, seed):
    chance, cases = random.Random(seed), []
    for _ in range(30):
        if len(cases) < 3 or (step := chance.choice(["add", "merge", "split", "erase"])) == "add":
            result = replace(
                RESULT, failure=replace(FAILURE, essence=chance.choice("abcd")), size_after=chance.randint(1, 9)
            )
            cases.append(add_finished(store, result, tags={"a": "b"}))
            continue
        one, other = chance.sample(cases, 2)
        numbers = [column(store, each, "group_id") for each in (one, other)]
        with store.database.write() as session:
            if step == "erase":
                erase(session, cases.pop(cases.index(one)))
            elif numbers[0] != numbers[1]:
                triage.merge(session, *numbers, "ada")
            else:
                triage.split(session, numbers[0], [one], "ada")
        with store.database.read() as session:
            repros = session.scalars(select(Repro)).all()
            assert {each.group_id for each in repros} == set(
                session.scalars(select(Group.id).filter_by(merged_into=None))
            )
            assert dict(session.execute(select(Tag.repro_number, Tag.group_id)).all()) == {
                each.number: each.group_id for each in repros
            }
            for each in repros:
                sizes = [other.size_after for other in repros if other.group is each.group]
                assert (each.group.count, each.group.smallest_size) == (len(sizes), min(sizes))


@ONE_DATABASE
def test_what_makes_no_sense_changes_nothing(store):
    first, _, stranger = add_finished(store), add_finished(store), add_finished(store, OTHER)
    for attempt in (
        lambda session: triage.merge(session, 1, 1, "ada"),
        lambda session: triage.merge(session, 1, 9, "ada"),
        lambda session: triage.split(session, 1, [first, stranger], "ada"),
        lambda session: triage.split(session, 2, [stranger], "ada"),
        lambda session: triage.link(session, triage.lock_group(session, 1), "javascript:alert(1)", "ada"),
        lambda session: triage.add_note(session, triage.lock_group(session, 1), " \n", "ada"),
    ):
        with pytest.raises(BadInput), store.database.write() as session:
            attempt(session)
    assert (group(store).count, group(store).upstream_issue, group(store, 2).count) == (2, None, 1)


@ONE_DATABASE
def test_splitting_off_a_false_regression_resolves_the_failure_again(store):
    seen(store)
    decide(store, Triage.RESOLVED)
    cases = [add_finished(store), add_finished(store)]
    for case, left in zip(cases, [("open", cases[1]), ("resolved", None)], strict=True):
        with store.database.write() as session:
            triage.split(session, 1, [case], "ada")
        assert (group(store).status, group(store).regressed_by) == left


@ONE_DATABASE
def test_a_merged_number_lists_the_cases_of_the_failure_that_remains(store):
    cases = [add_finished(store), add_finished(store, OTHER)]
    with store.database.write() as session:
        triage.merge(session, 2, 1, "ada")
        assert [each.id for each in list_repros(session, Filters(group_id=2), 9).repros] == cases[::-1]


@ONE_DATABASE
def test_any_web_address_can_be_linked(store):
    seen(store)
    for address in ("https://bugs.example?id=7", "https://wiki.example/Überlauf#a"):
        with store.database.write() as session:
            triage.link(session, triage.lock_group(session, 1), address, "ada")
        assert group(store).upstream_issue == address
