from contextlib import nullcontext
from dataclasses import replace
from threading import Event, Lock
from types import SimpleNamespace

import pytest

from tests.stored import RESULT, column, submission
from trimton.report.document import ResultDocument
from trimton_worker import attempt
from trimton_worker.messages import Findings
from trimton_worker.process import Inbox
from trimton_worker.site import Site
from trimton_worker.work import drain


def ends_with(result, monkeypatch):
    inbox = Inbox(findings=Findings(document=ResultDocument.of(result), files={}), ended=True)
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
