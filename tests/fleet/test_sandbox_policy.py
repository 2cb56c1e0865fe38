"""What the server and a worker do where the sandbox cannot be shown to work."""

import os
import shutil
import subprocess

import httpx
import pytest

from tests.scripts import LOG_ONLY
from tests.servers import Api, Worker, fleet_settings, program, service_environment, wait_for
from trimton.toolchains.cache import entries_folder
from trimton.toolchains.provision import provide
from trimton_app.monitoring.routes import NO_SANDBOX


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@pytest.fixture
def cached():
    """The real cache's entries for one release."""
    with provide("3.6.0"):
        entries = (each for each in entries_folder().iterdir() if not each.name.startswith("symbols-"))
        yield [each for each in entries if each.name.startswith("triton-3.6.0-") or not each.name.startswith("triton-")]


@pytest.fixture
def no_toolchain(tmp_path, monkeypatch):
    """With an empty cache and no index, the check has nothing to compile with. An installed Triton is hidden."""
    (tmp_path / "triton.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("TRIMTON_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))


def test_a_server_runs_nothing_until_a_later_check_passes(cached, no_toolchain, tmp_path):
    with Api() as api:
        repro_id = api.upload(LOG_ONLY, "a.log")
        case = api.wait_until(repro_id, lambda case: "confinement failed" in case["progress"]["message"])
        assert case["state"] == "queued"
        wait_for(lambda: httpx.get(f"{api.url}/healthz").json() == {"status": "degraded", "detail": NO_SANDBOX})

        for entry in cached:
            shutil.copytree(entry, tmp_path / "arriving" / entry.name, copy_function=link_or_copy)
        (tmp_path / "cache").mkdir(exist_ok=True)
        (tmp_path / "arriving").rename(tmp_path / "cache" / "entries")
        assert api.finished(repro_id)["state"] == "done"
        assert api.client.get("/healthz").json() == {"status": "ok"}
        assert "without the sandbox" not in api.log + api.client.get(f"/cases/{repro_id}").text


def test_only_the_operator_turns_a_servers_sandbox_off(no_toolchain):
    with Api(unconfined=1) as api:
        assert api.finished(repro_id := api.upload(LOG_ONLY, "a.log"))["state"] == "done"
        assert "without the sandbox" in api.client.get(f"/cases/{repro_id}").text


def test_a_fleet_worker_refuses_jobs_unless_told_otherwise(no_toolchain, postgres):
    with fleet_settings(postgres) as shared, Api(**shared) as api:
        repro_id = api.upload(LOG_ONLY, "a.log")
        with Worker(**shared):
            case = api.wait_until(repro_id, lambda case: "confinement failed" in case["progress"]["message"])
            health = subprocess.run([program("trimton-worker"), "health"], env=service_environment(**shared))
            assert (case["state"], health.returncode) == ("queued", 1)
        with Worker(unconfined=1, **shared):
            assert api.finished(repro_id)["state"] == "done"
