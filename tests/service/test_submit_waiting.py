"""How long `trimton submit` waits. The test plays the workers."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from tests.apps import ReadsHere, app_for
from tests.scripts import BAD_RANGE
from tests.stored import RESULT, deliver, take
from trimton.cli import main
from trimton.model.result import Status
from trimton_store.leases import hold, requeue
from trimton_store.tables import Worker
from trimton_store.tokens import create_token
from trimton_store.workers import announce

pytestmark = [
    pytest.mark.parametrize("store", ["sqlite"], indirect=True),
    pytest.mark.filterwarnings("ignore:.*'timeout' argument"),
]

GPU = "gpu.sm_90"


@pytest.fixture
def submit(store, tmp_path, monkeypatch):
    """Each of `steps` is taken in one pause between two looks at the job."""
    monkeypatch.chdir(tmp_path)
    Path("repro.py").write_text(BAD_RANGE)
    with store.database.write() as session:
        secret = create_token(session, "ci")
    client = TestClient(app_for(store, ReadsHere), headers={"Authorization": f"Bearer {secret}"})
    monkeypatch.setattr("trimton.cli.remote.httpx.Client", lambda **_: client)

    def run(*options, steps=()):
        steps = list(steps)
        monkeypatch.setattr("trimton.cli.remote.POLL_SECONDS", 0.01)
        monkeypatch.setattr("trimton.cli.following.terminal.LiveProgress.show", lambda *_: steps and steps.pop(0)())
        arguments = ["submit", "repro.py", "--server", "http://testserver", "--token", secret, "--gpu", "H100"]
        return CliRunner().invoke(main, [*arguments, "--triton", "3.6.0", *options], catch_exceptions=False)

    return run


def park(store):
    deliver(store, lease := take(store), replace(RESULT, status=Status.NEEDS_GPU, failure=None), final=False)
    with store.database.write() as session:
        requeue(session, hold(session, lease), GPU, "It needs a GPU.")


def connect_gpu(store, refusal=None):
    with store.database.write() as session:
        announce(session, Worker(name="a", queues=[GPU], gpus=["H100"], slots=1, confined=True, refusal=refusal), 60)


def written():
    return json.loads(Path("trimton-out/result.json").read_text())["status"]


@pytest.mark.parametrize("refusal", [None, "It has no sandbox."], ids=["none", "refusing"])
def test_with_no_gpu_worker_it_ends_with_the_result_so_far(submit, store, refusal):
    if refusal:
        connect_gpu(store, refusal)
    run = submit("--timeout", "60", steps=[lambda: park(store)])
    assert (run.exit_code, written()) == (3, "needs_gpu")
    assert f"{refusal or 'None is connected.'} The job stays queued, and --wait-for-gpu" in run.stderr


@pytest.mark.parametrize("is_told", [True, False], ids=["told to", "a worker is there"])
def test_it_waits_for_a_card(submit, store, is_told):
    if not is_told:
        connect_gpu(store)
    steps = [lambda: park(store), lambda: None, lambda: deliver(store, take(store, queues=[GPU]))]
    run = submit(*["--wait-for-gpu"] * is_told, steps=steps)
    assert (run.exit_code, written()) == (0, "minimized")
    assert run.stdout.endswith("\nnew: the server had not seen this failure. http://testserver/failures/1\n")


def test_a_timeout_leaves_the_job_running_and_gives_what_there_is(submit, store):
    run = submit("--timeout", "0.05", "--json")
    assert (run.exit_code, json.loads(run.stdout)["state"]) == (3, "queued") and "no result yet" in run.stderr
    deliver(store, take(store), final=False)
    run = submit("--timeout", "0.05", "--json")
    assert (run.exit_code, json.loads(run.stdout)["state"], written()) == (0, "running", "minimized")


def test_options_that_contradict_each_other_send_nothing(submit, store):
    for options in (["--no-wait", "--timeout", "5"], ["--no-wait", "--wait-for-gpu"], ["--", "python", "a.py"]):
        assert submit(*options).exit_code == 2
    assert not take(store)
