from contextlib import nullcontext
from dataclasses import replace
from threading import Event, Lock
from types import SimpleNamespace

import pytest

from tests.stored import RESULT, column, submission
from trimton.model.result import Result, Status
from trimton.model.targets import TARGETS
from trimton.report.document import ResultDocument
from trimton.runner.machine import Gpu
from trimton_store.browsing import output_files
from trimton_store.repros import get_repro
from trimton_worker import attempt
from trimton_worker.messages import Findings
from trimton_worker.process import Inbox
from trimton_worker.site import Site
from trimton_worker.work import drain


def ends_with(result, monkeypatch, error=None):
    findings = result and Findings(document=ResultDocument.of(result), files=result.artifacts)
    inbox = Inbox(findings=findings, ended=True, error=error)
    engine = SimpleNamespace(inbox=inbox, inbox_lock=Lock(), is_waiting=Event())
    engine.is_waiting.set()
    monkeypatch.setattr(attempt, "running_engine", lambda *_: nullcontext(engine))


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("is_connected", "ending"), [(True, ["queued", "gpu.sm_90"]), (False, ["done", "cpu"])])
def test_a_finding_of_the_interpreter_goes_on_only_to_a_worker_that_is_there(store, monkeypatch, is_connected, ending):
    ends_with(replace(RESULT, failure=replace(RESULT.failure, stage="run"), is_interpreted=True), monkeypatch)
    case = store.submit(submission(), "ada").id
    monkeypatch.setattr(store.broker, "celery", SimpleNamespace(send_task=lambda *_, **__: None))
    monkeypatch.setattr(attempt, "is_served", lambda _session, _queue: is_connected)
    drain(Site(store.settings, (), 1, confined=False), store, lambda: False)
    assert [column(store, case, name) for name in ("state", "queue")] == ending


FOUND = replace(RESULT, summary="Found.", failure=replace(RESULT.failure, stage="run"), is_interpreted=True)
CLEAN = Result(Status.NOT_REPRODUCED, "It ran 5 times.", "3.6.0", "sm_90", simulated=False)
CONFIRMED = replace(FOUND, summary="On the card.", simulated=False)


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("card", "error", "summary", "note"),
    [
        (CLEAN, None, "Found. A real GPU did not show it, which does not rule it out.", "It ran 5 times."),
        (replace(CLEAN, finished=False), None, "Found. The GPU worker could not confirm it.", "It ran 5 times."),
        (None, "No driver.", "Found. The GPU worker could not confirm it.", "No driver."),
        (CONFIRMED, None, "On the card.", None),
    ],
    ids=["clean", "cut short", "failed", "confirmed"],
)
def test_a_finding_of_the_interpreter_gives_way_only_to_the_cards_own(store, monkeypatch, card, error, summary, note):
    def running_engine(_order, gpu, _waiting):
        ends_with(*((card, monkeypatch, error) if gpu else (FOUND, monkeypatch)))
        engine = attempt.running_engine()
        monkeypatch.setattr(attempt, "running_engine", running_engine)
        return engine

    monkeypatch.setattr(attempt, "running_engine", running_engine)
    case = store.submit(submission(), "ada").id
    drain(Site(store.settings, (Gpu(0, "H100", TARGETS["sm_90"]),), 1, confined=False), store, lambda: False)
    with store.database.read() as session:
        files = output_files(session, repro := get_repro(session, case))
        assert (repro.state, repro.queue, repro.status, repro.result.summary) == ("done", "gpu", "minimized", summary)
        assert files["minimized.py"] == RESULT.artifacts["minimized.py"]
        assert not note or all(words in files["report.md"] for words in (summary, f"On the GPU worker: {note}"))


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_run_that_the_machine_cut_short_fails_and_keeps_its_best(store, monkeypatch):
    ends_with(replace(RESULT, finished=False, trouble="The disk is full."), monkeypatch)
    case = store.submit(submission(), "ada").id
    drain(Site(store.settings, (), 1, confined=False), store, lambda: False)
    assert [column(store, case, name) for name in ("state", "error", "size_after")] == [
        "failed",
        "The disk is full.",
        50,
    ]
