"""What the server and a worker do where the sandbox cannot be shown to work."""

import subprocess

import pytest

from tests.scripts import LOG_ONLY
from tests.servers import Api, Worker, fleet_settings, program, service_environment


@pytest.fixture
def no_toolchain(tmp_path, monkeypatch):
    """With an empty cache and no index, the check has nothing to compile with. An installed Triton is hidden."""
    (tmp_path / "triton.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("TRIMTON_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))


def test_the_server_refuses_to_listen_beyond_loopback(no_toolchain, tmp_path):
    command = [program("trimton-server"), "--host", "0.0.0.0", "--port", "0"]
    run = subprocess.run(command, env=service_environment(home=tmp_path), capture_output=True, text=True, timeout=300)
    assert (run.returncode, run.stdout) == (3, "")
    assert "TRIMTON_UNCONFINED" in run.stderr


def test_on_loopback_it_warns_and_works(no_toolchain):
    with Api() as api:
        assert api.finished(api.upload(LOG_ONLY, "a.log"))["state"] == "done"
        assert "Uploads will run without the sandbox" in api.log


def test_a_fleet_worker_refuses_jobs_unless_told_otherwise(no_toolchain, postgres):
    with fleet_settings(postgres) as shared, Api(**shared) as api:
        repro_id = api.upload(LOG_ONLY, "a.log")
        with Worker(**shared):
            case = api.wait_until(repro_id, lambda case: "confinement failed" in case["progress"]["message"])
            health = subprocess.run([program("trimton-worker"), "health"], env=service_environment(**shared))
            assert (case["state"], health.returncode) == ("queued", 1)
        with Worker(unconfined=1, **shared):
            assert api.finished(repro_id)["state"] == "done"
