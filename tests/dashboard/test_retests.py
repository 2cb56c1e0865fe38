from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import select

from tests.dashboard.visits import ONE_DATABASE
from tests.servers import wait_for
from tests.stored import FAILURE, RESULT, add_finished, deliver, take
from trimton.intake import read_upload
from trimton.model.case import Hints
from trimton.model.evidence import Evidence
from trimton.model.failure import Kind
from trimton.model.records import FirstRun, Omission, Reason
from trimton.model.result import Bisection, Cell, Outcome, Result, Status
from trimton.model.targets import TARGETS
from trimton.model.trial import Run, Trial
from trimton.probe.facts import Facts
from trimton_store.database import now
from trimton_store.leases import hold
from trimton_store.repros import erase
from trimton_store.results import finish
from trimton_store.submissions import Submission
from trimton_store.tables import Group, Repro, Retest, State
from trimton_worker import retests
from trimton_worker.retest_run import verdict_of
from trimton_worker.site import Site
from trimton_worker.work import drain, present

FOUND = replace(RESULT, triton="3.1.0")
NEEDS_GPU = Result(Status.NEEDS_GPU, "Every kernel compiles.", "3.6.0", "sm_90")
COMPILES = replace(NEEDS_GPU, bisection=Bisection((Cell("3.6.0", Outcome.PASSES),)))
ON_A_CARD = replace(FAILURE, kind=Kind.SANITIZER, stage="run")
WHOLE = Facts(ended=True, launched=True, compiled=True)
OTHER = replace(FAILURE, kind=Kind.SEGFAULT)
KERNEL = """\
import triton


@triton.jit
def kernel():
    pass


kernel[(1,)]()
"""


def sweep(store, newest="3.6.0"):
    """Returns the retests' jobs that are left."""
    retests.retest(store, lambda: ["2.2.0", newest])
    with store.database.read() as session:
        return [Submission.of(job) for job in session.scalars(select(Repro).where(Repro.retest_of.is_not(None)))]


def add_before_the_release(store, result=FOUND):
    case = add_finished(store, result)
    assert sweep(store, "3.1.0") == []
    return case


def standing(store):
    with store.database.read() as session:
        [group] = session.scalars(select(Group))
        return group.fixed_in, group.tested_through, group.tested_outcome, group.count


def test_a_group_is_retested_once_and_marked_if_it_compiles(store, visit):
    case = add_before_the_release(store)
    [job] = sweep(store)
    assert (job.content, job.hints.triton, job.hints.gpu, job.bisect) == (b"import triton\n", "3.6.0", "sm_90", False)
    lease = take(store)
    assert sweep(store) == [job]
    deliver(store, lease, COMPILES, final=False)
    assert sweep(store) == sweep(store) == []
    assert standing(store) == ("3.6.0", "3.6.0", "passes", 1)
    assert "3.6.0 ✓ passes" in visit().text(f"/cases/{case}")
    add_finished(store, FOUND)
    assert standing(store) == ("3.6.0", "3.6.0", "passes", 2)


@ONE_DATABASE
@pytest.mark.parametrize(("failure", "outcome"), [(replace(FAILURE, essence="reworded"), "same"), (OTHER, "other")])
def test_a_failure_is_no_fix_and_no_new_case(store, failure, outcome):
    add_before_the_release(store)
    sweep(store)
    deliver(store, take(store), replace(RESULT, failure=failure), final=False)
    assert standing(store) == (None, "3.1.0", "same", 1)
    assert sweep(store) == []
    assert standing(store) == (None, "3.6.0", outcome, 1)


@ONE_DATABASE
def test_trouble_is_no_fix_and_is_tried_again_later(store, monkeypatch):
    add_before_the_release(store)
    sweep(store)
    lease = take(store)
    with store.database.write() as session:
        finish(session, hold(session, lease), State.FAILED, "The disk is full.")
    assert sweep(store) == []
    assert standing(store) == (None, "3.1.0", "same", 1)
    monkeypatch.setattr(retests, "RETRY_AFTER", timedelta(0))
    assert len(sweep(store)) == 1


@ONE_DATABASE
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (FOUND, NEEDS_GPU),
        (FOUND, replace(NEEDS_GPU, status=Status.NOT_REPRODUCED)),
        (FOUND, replace(NEEDS_GPU, bisection=Bisection((Cell("3.6.0", Outcome.UNAVAILABLE, "A gap."),)))),
        (FOUND, replace(RESULT, failure=replace(OTHER, of_any_kernel=True))),
        (FOUND, replace(NEEDS_GPU, bisection=Bisection((Cell("3.6.0", Outcome.OTHER, "The simulation's."),)))),
        (FOUND, replace(COMPILES, finished=False)),
        (FOUND, replace(COMPILES, target="sm_80")),
        (replace(FOUND, confirmed=1, confirmation_runs=5), COMPILES),
    ],
    ids=[
        "needs a GPU",
        "nothing failed",
        "a gap",
        "a broken installation",
        "a doubted error",
        "unfinished",
        "another card",
        "comes and goes",
    ],
)
def test_the_lack_of_a_failure_is_no_fix(store, before, after):
    add_before_the_release(store, before)
    sweep(store)
    deliver(store, take(store), after)
    assert sweep(store) == []
    assert standing(store) == (None, "3.1.0", "same", 1)


@pytest.mark.parametrize(
    ("expected", "run", "card", "omitted", "outcome"),
    [
        (FAILURE, Run(facts=WHOLE), None, [], "passes"),
        (FAILURE, Run(facts=WHOLE, gaps=("not simulated",)), None, [], "unavailable"),
        (FAILURE, Run(facts=replace(WHOLE, ended=False)), None, [], "unavailable"),
        (FAILURE, Run(facts=replace(WHOLE, exit_message="status 1")), None, [], "unavailable"),
        (FAILURE, Run(facts=Facts(ended=True)), None, [], "unavailable"),
        (ON_A_CARD, Run(facts=WHOLE), None, [], "unavailable"),
        (ON_A_CARD, Run(facts=WHOLE), "H100", [Omission(Reason.NO_SANITIZER)], "unavailable"),
        (ON_A_CARD, Run(facts=WHOLE), "H100", [], "passes"),
    ],
)
def test_only_a_run_through_the_place_of_the_failure_passes(expected, run, card, omitted, outcome):
    case = read_upload("minimized.py", KERNEL.encode(), Hints())
    first = FirstRun(Trial.of_script(KERNEL, TARGETS["sm_90"]), run, "3.6.0", card)
    assert verdict_of(expected, Evidence(case, [first, *omitted])).outcome == outcome


@ONE_DATABASE
@pytest.mark.parametrize(("simulated", "fixed_in"), [(True, "3.6.0"), (False, None)])
def test_the_interpreter_clears_only_what_it_found_itself(store, simulated, fixed_in):
    add_before_the_release(store, replace(FOUND, failure=ON_A_CARD, simulated=simulated, is_interpreted=simulated))
    sweep(store)
    deliver(store, take(store), replace(COMPILES, is_interpreted=True))
    assert (sweep(store), standing(store)[0]) == ([], fixed_in)


@ONE_DATABASE
def test_a_failure_at_run_time_waits_for_a_card(store):
    add_before_the_release(store, replace(FOUND, failure=ON_A_CARD, simulated=False))
    [job], lease = sweep(store), take(store)
    compiled = replace(NEEDS_GPU, bisection=Bisection((Cell("3.6.0", Outcome.UNAVAILABLE),)))
    deliver(store, lease, compiled, final=False)
    assert (sweep(store), standing(store)[0]) == ([job], None)
    deliver(store, lease, replace(COMPILES, status=Status.NOT_REPRODUCED, simulated=False))
    assert (sweep(store), standing(store)[0]) == ([], "3.6.0")


@ONE_DATABASE
def test_a_control_a_cell_and_a_retest_give_one_answer(store, visit):
    unfetched = Bisection((Cell("3.1.0", Outcome.SAME), Cell("3.9.0", Outcome.UNAVAILABLE)))
    case = add_finished(store, replace(FOUND, control="3.9.0 sm_90", bisection=unfetched))
    with store.database.write() as session:
        session.scalar(select(Group)).newest_when_found = "3.9.0"
        session.add(Retest(repro_id=case, release="3.9.0", outcome="unavailable", message="", at=now(session)))
    text = visit().text(f"/cases/{case}")
    assert "Still compiles on 3.9.0" in text and "3.1.0 ✕ fails 3.9.0 ✓ passes" in text
    assert "Not tried" not in text and "not run" not in text


@ONE_DATABASE
def test_a_control_on_another_target_is_no_fix(store):
    add_finished(store, replace(FOUND, control="3.9.0 sm_80"))
    assert standing(store) == (None, "3.1.0", "same", 1)


@ONE_DATABASE
def test_only_an_unfixed_reproducer_that_has_not_met_the_release_starts_a_retest(store, monkeypatch):
    fixed = Bisection((Cell("3.1.0", Outcome.SAME), Cell("3.3.1", Outcome.PASSES)))
    add_before_the_release(store, replace(FOUND, bisection=fixed))
    add_before_the_release(store, replace(FOUND, failure=OTHER, status=Status.NEEDS_SCRIPT, artifacts={}))
    add_finished(store, replace(FOUND, failure=replace(OTHER, essence="seen there"), triton="3.6.0"))
    add_finished(store, replace(FOUND, failure=replace(OTHER, essence="ignored")))
    with store.database.write() as session:
        session.get(Group, 4).status = "ignored"
    add_finished(
        store, replace(FOUND, failure=replace(OTHER, essence="found later"), artifacts={"minimized.py": KERNEL})
    )
    assert sweep(store) == sweep(store) == []
    monkeypatch.setattr(retests, "SETTLING", timedelta())
    assert [job.content.decode() for job in sweep(store)] == [KERNEL]
    take(store)
    assert len(sweep(store)) == 1


@ONE_DATABASE
def test_one_retest_waits_at_a_time_and_goes_with_its_case(store):
    cases = [add_before_the_release(store, replace(FOUND, failure=failure)) for failure in (FAILURE, OTHER)]
    assert len(sweep(store)) == len(sweep(store)) == 1
    take(store)
    assert len(sweep(store)) == 2
    with store.database.write() as session:
        for case in cases:
            erase(session, case)
        assert session.scalars(select(Repro)).all() == []
    assert sweep(store) == []


def test_a_relapse_takes_the_mark_away(store):
    add_finished(
        store, replace(FOUND, bisection=Bisection((Cell("3.1.0", Outcome.SAME), Cell("3.9.0", Outcome.PASSES))))
    )
    assert standing(store)[0] == "3.9.0"
    add_finished(store, replace(FOUND, triton="3.10.0"))
    assert standing(store) == (None, "3.10.0", "same", 2)


@ONE_DATABASE
def test_a_worker_notices_the_release_and_runs_the_real_compiler(store, monkeypatch):
    add_before_the_release(store, replace(FOUND, artifacts={"minimized.py": KERNEL}))
    monkeypatch.setattr(retests, "known_releases", lambda: ["3.1.0", "3.6.0"])
    site = Site(store.settings, gpus=(), slots=1, confined=False)
    with present(site, store):
        wait_for(lambda: drain(site, store, lambda: False) or standing(store)[1] == "3.6.0")
    assert standing(store) == ("3.6.0", "3.6.0", "passes", 1)


def test_a_release_on_which_the_original_still_fails_is_no_fix(store, visit):
    later = (Cell("3.3.1", Outcome.PASSES, original=Outcome.SAME), Cell("3.6.0", Outcome.PASSES))
    case = add_finished(store, replace(FOUND, bisection=Bisection((Cell("3.1.0", Outcome.SAME), *later))))
    assert standing(store)[0] == "3.6.0"
    assert "3.3.1* ✓ passes 3.6.0 ✓ passes * The unreduced script on 3.3.1: fails." in visit().text(f"/cases/{case}")
