"""What a worker answers an engine that has reproduced a failure. The test plays the engine."""

from dataclasses import replace

import pytest

from tests.dashboard.visits import ONE_DATABASE
from tests.stored import FAILURE, RESULT, column, deliver, submission, take
from trimton.model.result import Bisection, Cell, Outcome
from trimton.report.document import ResultDocument
from trimton_store import triage
from trimton_store.leases import hold, requeue
from trimton_store.precedents import CannotBisect, bisect_later
from trimton_store.repros import cancel
from trimton_store.results import store_result
from trimton_store.tables import Scope
from trimton_store.tokens import SUBMITTER, create_token, find_token
from trimton_worker import recall
from trimton_worker.messages import Findings, Question
from trimton_worker.process import Inbox

UNREDUCED = replace(RESULT, size_after=500, finished=False)
REDUCED = replace(RESULT, artifacts={**RESULT.artifacts, "launch.py": "launch"}, confirmed=2, confirmation_runs=2)
BISECTED = replace(REDUCED, bisection=Bisection((Cell("3.9.0", Outcome.PASSES),)))
ISSUE = "https://github.com/acme/{}/issues/1"


def token(store, name, scopes=SUBMITTER):
    with store.database.write() as session:
        return find_token(session, create_token(session, name, scopes))


def ask(store, lease, launch="launch", script="script", result=UNREDUCED):
    with store.database.write() as session:
        repro, question = hold(session, lease), Question(launch_key=launch, script_key=script)
        return recall.answer(
            session, repro, question, lambda: store_result(session, repro, ResultDocument.of(result), {}, None)
        )


def start(store, by, rerun=False, **changes):
    store.submit(submission(**{"bisect": False} | changes), by, rerun=rerun)
    return take(store)


def reduce(store, by, result=REDUCED, **changes):
    ask(store, lease := start(store, by, **changes))
    deliver(store, lease, result)
    return lease.repro_id


def test_a_launch_is_reduced_once_even_if_it_comes_twice_at_once(store):
    ci = token(store, "ci")
    first, second = start(store, ci), start(store, ci)
    assert ask(store, first).earlier is None
    ask(store, second)
    assert [column(store, second.repro_id, name) for name in ("state", "novelty")] == ["queued", "known"]
    assert take(store) is None
    deliver(store, first, REDUCED)
    earlier = ask(store, take(store), script="another").earlier
    assert (earlier.files, earlier.is_same_script, earlier.needs_bisection) == (REDUCED.artifacts, False, False)
    assert column(store, second.repro_id, "reused_from") == first.repro_id


@ONE_DATABASE
@pytest.mark.parametrize(
    ("source", "asker", "is_reused"),
    [
        (("reader", None), ("other", None), True),
        (("reader", None), ("blind", None), False),
        (("blind", None), ("blind", None), True),
        (("reader", None), ("other", "public"), False),
        (("reader", "public"), ("bot", "public"), False),
        (("bot", "private"), ("bot", "public"), False),
        (("bot", "public"), ("bot", "public"), True),
        (("bot", "public"), ("reader", None), False),
    ],
    ids=str,
)
def test_a_result_goes_only_where_it_could_be_read(store, source, asker, is_reused):
    who = {
        "reader": token(store, "a"),
        "other": token(store, "b"),
        "blind": token(store, "c", [Scope.SUBMIT]),
        "bot": "github:ada",
    }
    reduce(store, who[source[0]], github_issue=source[1] and ISSUE.format(source[1]))
    lease = start(store, who[asker[0]], github_issue=asker[1] and ISSUE.format(asker[1]))
    assert bool(ask(store, lease).earlier) == is_reused


@ONE_DATABASE
@pytest.mark.parametrize(
    ("result", "given", "wanted", "keys"),
    [
        (REDUCED, {}, {}, {"launch": "another"}),
        (REDUCED, {}, {"rerun": True}, {}),
        (REDUCED, {"mlir": False}, {}, {}),
        (replace(REDUCED, finished=False), {"budget": 5}, {}, {}),
        (replace(REDUCED, artifacts=RESULT.artifacts), {}, {}, {"script": "another"}),
        (replace(REDUCED, size_after=RESULT.size_before + 1), {}, {}, {"script": "another"}),
    ],
    ids=["another launch", "rerun", "less was asked", "cut short", "reduced from its script", "larger"],
)
def test_a_result_that_is_not_what_was_asked_is_not_reused(store, result, given, wanted, keys):
    reduce(store, ci := token(store, "ci"), result, **given)
    lease = start(store, ci, **wanted)
    assert (ask(store, lease, **keys).earlier, column(store, lease.repro_id, "state")) == (None, "running")


@ONE_DATABASE
def test_stopping_at_a_known_signature_needs_a_case_that_is_reduced(store):
    ci = token(store, "ci")
    first, second = (start(store, ci, stop_at_known=True) for _ in range(2))
    assert not ask(store, first).is_known
    assert ask(store, second, launch="another").is_known
    deliver(store, second, UNREDUCED)
    with store.database.write() as session:
        cancel(session, first.repro_id)
    assert not ask(store, start(store, ci, stop_at_known=True), launch="a third").is_known


@ONE_DATABASE
def test_a_failed_check_whose_kernel_is_not_found_yet_is_not_taken_for_another(store):
    ci, result = token(store, "ci"), replace(UNREDUCED, failure=replace(FAILURE, stage="run", function=None))
    for launch, name in enumerate(("a.py", "a.py", "b.py")):
        answer = ask(store, lease := start(store, ci, stop_at_known=True, name=name), str(launch), result=result)
        assert not answer.is_known
    assert column(store, lease.repro_id, "novelty") == "new"


@ONE_DATABASE
def test_a_launch_follows_its_split(store):
    ci = token(store, "ci")
    reduce(store, ci)
    ask(store, lease := start(store, ci), launch="apart")
    with store.database.write() as session:
        triage.split(session, 1, [lease.repro_id], ci)
    deliver(store, lease, REDUCED)
    for launch, number in (("apart", 2), ("any other", 1)):
        ask(store, later := start(store, ci), launch=launch)
        assert column(store, later.repro_id, "group_id") == number


@ONE_DATABASE
def test_a_case_keeps_its_result_however_a_later_bisection_ends(store):
    case = reduce(store, ci := token(store, "ci"))
    assert ask(store, start(store, ci, bisect=True)).earlier.needs_bisection

    def tell(lease, result, **news):
        inbox = Inbox(findings=Findings(document=ResultDocument.of(result), files={}), **news)
        with store.database.write() as session:
            repro = hold(session, lease)
            return recall.follow_bisection(
                session, repro, inbox, lambda: store_result(session, repro, inbox.findings.document, {}, None)
            )

    def again():
        with store.database.write() as session:
            bisect_later(session, case, ci)
        return take(store)

    def kept():
        return [column(store, case, name) for name in ("state", "size_after", "bisect")]

    question = Question(launch_key="launch", script_key="script")
    assert not tell(again(), replace(UNREDUCED, failure=replace(FAILURE, essence="other")), question=question)
    assert kept() == ["done", 50, False]
    assert tell(again(), UNREDUCED, question=question).earlier.is_own
    with store.database.write() as session:
        cancel(session, case)
    assert kept() == ["done", 50, False]
    deliver(store, again(), BISECTED)
    assert kept() == ["done", 50, True]
    with pytest.raises(CannotBisect, match="already"):
        again()


def test_the_result_that_has_tried_the_newest_build_is_the_one_reused(store):
    def with_build(label):
        return replace(BISECTED, bisection=replace(BISECTED.bisection, builds=(Cell(label, Outcome.SAME),)))

    by = token(store, "ci")
    reduce(store, by, with_build("3.9.0.dev9"), name="a.py")
    again = reduce(store, by, with_build("3.9.0.dev10"), name="b.py")
    ask(store, lease := start(store, by, name="c.py"))
    assert column(store, lease.repro_id, "reused_from") == again


@ONE_DATABASE
def test_a_copy_of_anothers_result_is_not_taken_for_a_comment(store):
    reduce(store, token(store, "a"))
    copy = reduce(store, by := token(store, "b"))
    assert column(store, copy, "reused_from")
    assert ask(store, start(store, by, github_issue=ISSUE.format("public"))).earlier is None


@ONE_DATABASE
def test_what_a_card_confirmed_answers_the_next_finding_of_the_interpreter(store):
    failure, ci = replace(FAILURE, stage="run", function="scatter"), token(store, "ci")
    found = replace(UNREDUCED, failure=failure, is_interpreted=True)
    ask(store, lease := start(store, ci), launch="interpreted", result=found)
    with store.database.write() as session:
        requeue(session, hold(session, lease), "gpu.sm_90", "")
    ask(store, lease := take(store, queues=["gpu.sm_90"]), launch="on a card", result=found)
    deliver(store, lease, replace(REDUCED, failure=failure, simulated=False))
    earlier = ask(store, start(store, ci, bisect=True), launch="interpreted", result=found).earlier
    assert (earlier.document.environment.simulated, earlier.needs_bisection) == (False, False)
