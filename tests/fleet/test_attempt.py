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


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_run_that_the_machine_cut_short_fails_and_keeps_its_best(store, monkeypatch):
    document = ResultDocument.of(replace(RESULT, finished=False, trouble="The disk is full."))
    inbox = Inbox(findings=Findings(document=document, files={}), ended=True)
    engine = SimpleNamespace(inbox=inbox, inbox_lock=Lock(), is_waiting=Event())
    engine.is_waiting.set()
    monkeypatch.setattr(attempt, "running_engine", lambda *_: nullcontext(engine))
    case = store.submit(submission(), "ada").id
    drain(Site(store.settings, (), 1, confined=False), store, lambda: False)
    assert [column(store, case, name) for name in ("state", "error", "size_after")] == [
        "failed",
        "The disk is full.",
        50,
    ]
