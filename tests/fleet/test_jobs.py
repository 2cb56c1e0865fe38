"""Real jobs through uvicorn, Redis, a prefork Celery worker and Postgres. No sandbox: it would hide what leaks."""

import json
import os
from types import SimpleNamespace

import psutil
import pytest

from tests.builds import make_folder
from tests.reduce.mlir.samples import BAD_SCAN
from tests.repositories import commits_api
from tests.scan_history import BROKEN, history, nightly_index, wheel_of
from tests.scripts import BAD_RANGE, COMPILES, LOG_ONLY
from tests.servers import Api, Worker, fleet_settings, wait_for

# It starts a process that leaves its session and its parent, and notes that process's id and its own environment.
ESCAPES = """\
import json, os, subprocess, time
import triton

subprocess.run(["sh", "-c", "env > {folder}/env; sleep 3600 & echo $! > {folder}/pid"], start_new_session=True)
time.sleep(3600)
"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """An operator's own, and their history."""
    folder = tmp_path_factory.mktemp("builds")
    repository, commits = history(folder / "triton", fix=20)
    for number in (10, 15):
        wheel_of(folder / "wheels", commits, number)
    names = os.pathsep.join([str(make_folder(folder / "site", "3.5.0", BROKEN)), str(folder / "wheels"), "nightly"])
    with commits_api(repository) as github:
        own = {"builds": names, "nightly_index": nightly_index(tmp_path_factory), "commits_api": github.url}
        yield SimpleNamespace(settings=own | {"releases": BROKEN}, wheels=folder / "wheels", commits=commits)


@pytest.fixture(scope="module")
def fleet(postgres, builds):
    with fleet_settings(postgres) as shared, Api(**shared) as api:
        environment = {"TRIMTON_GITHUB_TOKEN": "hush-1", "CLOUD_KEY": "hush-2", "no_proxy": "127.0.0.1"}
        with Worker(slots=1, unconfined=1, environment=environment, **builds.settings, **shared) as worker:
            yield SimpleNamespace(api=api, worker=worker, shared=shared)


@pytest.fixture
def endless(fleet, tmp_path):
    """A running job, with every process that it has started."""
    repro_id = fleet.api.upload(ESCAPES.format(folder=tmp_path))
    pid = wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().strip())
    [step_inputs] = [
        each for each in psutil.Process(fleet.worker.process.pid).children()[0].children() if is_alive(each)
    ]
    processes = [step_inputs, psutil.Process(int(pid)), *step_inputs.children(recursive=True)]
    yield SimpleNamespace(id=repro_id, is_gone=lambda: not any(map(is_alive, processes)), folder=tmp_path)
    fleet.api.client.delete(f"/repro/{repro_id}")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_cancel_ends_every_process_and_the_next_job_runs(fleet, endless):
    assert fleet.api.wait_until(endless.id, lambda case: case["progress"]["step"] == "reproduce")
    assert fleet.api.client.post(f"/repro/{endless.id}/cancel").json()["state"] == "cancelled"
    wait_for(endless.is_gone, 30)
    assert fleet.api.finished(fleet.api.upload(LOG_ONLY, "a.log"))["result"]["status"] == "needs_script"


def test_a_script_inherits_no_secret_and_a_killed_worker_leaves_nothing(fleet, endless):
    seen = (endless.folder / "env").read_text()
    assert "PATH=" in seen
    assert not [secret for secret in ("hush-", *fleet.shared.values()) if secret in seen]
    fleet.worker.kill()
    wait_for(endless.is_gone, 30)
    fleet.api.client.post(f"/repro/{endless.id}/cancel")
    fleet.worker.start()


def test_a_worker_that_is_told_to_stop_hands_its_job_back(fleet, endless):
    fleet.worker.stop()
    assert (fleet.worker.process.returncode, endless.is_gone()) == (0, True)
    assert fleet.api.show(endless.id)["state"] == "queued"
    fleet.api.client.post(f"/repro/{endless.id}/cancel")
    fleet.worker.start()


def test_an_interrupted_job_resumes_from_its_best_result(fleet):
    def has_shrunk(case):
        return case["result"] and case["result"]["size"]["after"] < case["result"]["size"]["before"]

    uploaded = fleet.api.upload(BAD_RANGE.replace("    doubled", "    unused = value + 1\n" * 9 + "    doubled"))
    before = fleet.api.wait_until(uploaded, has_shrunk)["result"]
    fleet.worker.stop()
    assert fleet.api.show(uploaded)["state"] == "queued"
    fleet.worker.start()
    after = fleet.api.wait_until(uploaded, lambda case: case["finished_at"] or "earlier" in str(case["result"]))[
        "result"
    ]
    fleet.api.client.delete(f"/repro/{uploaded}")
    assert "The search resumed from an earlier run's minimized.py" in " ".join(after["notes"])
    assert after["size"]["before"] == before["size"]["before"] and after["size"]["after"] <= before["size"]["after"]
    assert (after["failure"]["signature"], after["origin"]) == (before["failure"]["signature"], before["origin"])


def test_a_script_that_compiles_waits_for_a_gpu_until_a_worker_with_one_joins(fleet, tmp_path):
    uploaded = fleet.api.upload(COMPILES, tags="torch=2.1.2")
    case = fleet.api.wait_until(uploaded, lambda case: case["queue"] != "cpu" or case["finished_at"])
    assert "not with the report's 2.1.2" in " ".join(case["result"]["environment"]["assumptions"])
    assert (case["state"], case["queue"], case["result"]["status"]) == ("queued", "gpu.sm_90", "needs_gpu")
    assert case["progress"]["message"] == "Waiting for a worker with a GPU of target sm_90. None is connected."
    # The worker only has to find a card. tests/gpu runs a job on a real one.
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU-0, 9.0, NVIDIA H100'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    card = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "0"}
    with Worker("--gpu-only", unconfined=1, environment=card, **fleet.shared) as late:
        fleet.api.wait_until(case["id"], lambda case: case["state"] != "queued")
        fleet.api.client.post(f"/repro/{case['id']}/cancel")
        assert f"Started on {late.name}." in fleet.api.client.get(f"/cases/{case['id']}").text


def test_a_missing_import_fails_the_job_with_its_name(fleet):
    case = fleet.api.finished(fleet.api.upload("import triton\nimport no_such_package\n"))
    assert (case["state"], case["result"]) == ("failed", None)
    assert "no_such_package" in case["error"]
    assert "Traceback" not in case["error"]


def test_a_worker_bisects_its_operators_builds_and_a_known_case_gets_the_wheels_added_since(fleet, builds):
    api, commits = fleet.api, builds.commits

    def bisected(name):
        case = api.finished(api.upload(BAD_SCAN, name, triton=f"3.6.0+git{commits[15][:8]}", bisect=True, mlir=False))
        result = json.loads(api.file(case["id"], "result.json"))
        return case, result, [cell["outcome"] for cell in result["bisection"]["builds"]]

    first, result, outcomes = bisected("scan.mlir")
    assert result["environment"]["triton"] == f"3.6.0+20260115.git{commits[15][:8]}"
    assert (outcomes, result["bisection"]["first_fixed"]) == (["same", "passes"], None)
    wheel_of(builds.wheels, commits, 25)
    second, result, outcomes = bisected("again.mlir")
    assert (second["reused_from"], outcomes) == (first["id"], ["same", "passes", "passes"])
    assert "with its bisection" not in " ".join(result["notes"])
    page = api.client.get(f"/cases/{second['id']}").text
    assert f"/commit/{commits[20]}" in page and "99.0.0.dev1" in page
    named = {"triton": str(builds.wheels)}
    assert api.client.post("/repro", files={"script": ("scan.mlir", BAD_SCAN)}, data=named).status_code == 422
