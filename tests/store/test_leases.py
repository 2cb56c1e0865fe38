from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.stored import RESULT, column, deliver, submission, take
from trimton_store.leases import MAX_REQUEUES, LeaseLost, hold, requeue
from trimton_store.repros import AlreadyFinished, cancel, erase
from trimton_store.upkeep import tidy

EXPIRED = -1


def test_racing_workers_claim_each_job_once(desk):
    ids = [desk.submit(submission(), "ada").id for _ in range(30)]
    with ThreadPoolExecutor(6) as pool:
        claims = pool.map(lambda _: list(iter(lambda: take(desk), None)), range(6))
    assert sorted(lease.repro_id for leases in claims for lease in leases) == sorted(ids)


def test_the_oldest_job_of_the_workers_own_queues_goes_first(desk):
    first, second, _ = (desk.submit(submission(), "ada").id for _ in range(3))
    lease = take(desk)
    with desk.database.write() as session:
        requeue(session, hold(session, lease), "gpu.sm_90", "It needs a GPU.")
    assert take(desk, queues=["gpu.sm_80"]) is None
    assert take(desk).repro_id == second
    assert take(desk, queues=["cpu", "gpu.sm_90"]).repro_id == first


def test_a_stalled_worker_cannot_write_over_its_successor(desk):
    repro = desk.submit(submission(), "ada")
    stalled = take(desk, EXPIRED)
    tidy(desk.database)
    successor = take(desk)
    with pytest.raises(LeaseLost):
        deliver(desk, stalled, replace(RESULT, size_after=1))
    deliver(desk, successor)
    with pytest.raises(LeaseLost):
        deliver(desk, successor, replace(RESULT, size_after=2))
    assert column(desk, repro.id, "size_after") == 50


def test_a_renewed_lease_is_not_swept(desk):
    repro = desk.submit(submission(), "ada")
    lease = take(desk, EXPIRED)
    with desk.database.write() as session:
        hold(session, replace(lease, seconds=600))
    tidy(desk.database)
    assert column(desk, repro.id, "state") == "running"


def test_a_job_that_keeps_killing_workers_fails(desk):
    repro = desk.submit(submission(), "ada")
    states = []
    while take(desk, EXPIRED):
        tidy(desk.database)
        states.append(column(desk, repro.id, "state"))
    assert states == ["queued"] * MAX_REQUEUES + ["failed"]
    assert "lost 4 times" in column(desk, repro.id, "error")


@pytest.mark.parametrize("end", [cancel, erase])
def test_cancelling_or_erasing_ends_the_lease(desk, end):
    repro = desk.submit(submission(), "ada")
    lease = take(desk)
    with desk.database.write() as session:
        end(session, repro.id)
    with pytest.raises(LeaseLost):
        deliver(desk, lease)


def test_a_finished_job_cannot_be_cancelled(desk):
    repro = desk.submit(submission(), "ada")
    deliver(desk, take(desk))
    with pytest.raises(AlreadyFinished), desk.database.write() as session:
        cancel(session, repro.id)
