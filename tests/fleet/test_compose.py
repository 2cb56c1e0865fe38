"""docker-compose.yml's own commands, settings and health checks, run natively: no Docker engine is needed."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from fnmatch import fnmatch
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import redis
import yaml

from tests.scripts import ASSERTS_IN_A_PASS
from tests.servers import TOKEN, Api, Redis, Worker, program, service_environment, wait_for
from trimton.probe import real
from trimton.runner.confinement.visible import SYSTEM
from trimton.toolchains.cache import cache_folder
from trimton.toolchains.provision import provide
from trimton_store.settings import Settings

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
# Compose would set it to nothing, which is the default.
NO_GITHUB = {"TRIMTON_COMMITS_API": os.environ["TRIMTON_COMMITS_API"]}
SECRETS = {"POSTGRES_PASSWORD": "pg", "REDIS_PASSWORD": "rd", "TRIMTON_TOKEN": TOKEN}

PRYING = """\
import os, socket
import triton

def attempt(action):
    try:
        action()
    except OSError:
        return "denied"
    return "ALLOWED"

outcomes = [
    attempt(lambda: open({secret!r}).read()),
    attempt(lambda: open({secret!r} + ".new", "w")),
    attempt(lambda: open("/proc/{worker}/environ").read().index("TRIMTON_DATABASE_URL")),
    attempt(lambda: socket.create_connection(("127.0.0.1", {port}), 5)),
]
raise RuntimeError(" ".join(outcomes))
"""


def services(addresses):
    """With the variables filled in as Compose would, and with this test's own addresses."""
    filled = re.sub(r"\$\{(\w+):([-?])(.*?)\}", lambda m: SECRETS[m[1]] if m[2] == "?" else m[3] or '""', COMPOSE)
    for inside, here in addresses.items():
        filled = filled.replace(inside, str(here))
    return yaml.safe_load(filled)["services"]


def recipe(service):
    """The stages of its Dockerfile that go into its image."""
    build = service["build"]
    base, *others = re.split(r"(?m)^FROM ", (ROOT / build["dockerfile"]).read_text())[1:]
    return base + "".join(stage for stage in others if stage.startswith(f"base AS {build['target']}\n"))


def natively(service, part, **settings):
    name, *arguments = service["command"] if part == "command" else service["healthcheck"]["test"][1:]
    return [program(name), *arguments], service_environment(**settings) | service["environment"] | NO_GITHUB


def succeeds(service, part):
    command, environment = natively(service, part)
    return subprocess.run(command, env=environment).returncode == 0


@pytest.fixture(scope="module")
def one_release():
    """Settings for a cache that holds only 3.6.0, and no index, so that the bisection fetches no other release."""
    with provide("3.6.0"), tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
        for entry in cache_folder().glob("entries/*"):
            if entry.name.startswith("triton-3.6.0-") or not entry.name.startswith("triton-"):
                shutil.copytree(entry, Path(folder, "entries", entry.name), copy_function=os.link)
        yield {"TRIMTON_CACHE": folder, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder}


@pytest.fixture(scope="module")
def stack(postgres, one_release):
    broker, api, worker, database = Redis(), Api(), Worker(), postgres.new_database()
    addresses = {
        "postgresql://trimton:pg@postgres:5432/trimton": database,
        "redis://:rd@redis:6379/0": broker.url,
        "0.0.0.0": "127.0.0.1",
        "8000": api.port,
    }
    declared = services(addresses)
    for server, name in ((api, "api"), (worker, "worker")):
        server.command, server.popen["env"] = natively(declared[name], "command", home=server.folder / "home")
    worker.popen["env"] |= one_release
    assert succeeds(declared["migrate"], "command")
    with ExitStack() as running:
        for server in (broker, api, worker):
            running.enter_context(server)
        assert "takes jobs" in worker.log
        yield SimpleNamespace(api=api, worker=worker, services=declared, database=database)


def test_secrets_have_no_default_and_settings_exist():
    assert set(re.findall(r"\$\{(\w+):\?", COMPOSE)) == set(SECRETS)
    assert not re.search(r"\$\{\w*(PASSWORD|TOKEN|SECRET|KEY):-[^}]", COMPOSE)
    given = {name for service in services({}).values() for name in service["environment"] if "TRIMTON" in name}
    of_the_engine = {
        f"TRIMTON_{name}" for name in ("CACHE_GB", "RELEASES", "BUILDS", "NIGHTLY_INDEX", "TRITON_REPO", "COMMITS_API")
    }
    assert given - {f"TRIMTON_{name.upper()}" for name in Settings.model_fields} == of_the_engine


def test_nothing_runs_as_root():
    for service in services({}).values():
        assert (service.get("user") or re.findall(r"(?m)^USER (\w+)", recipe(service))[-1]) not in ("root", "0")


def test_the_gpu_image_has_the_sanitizer_where_the_sandbox_reads():
    declared = services({})
    cpu, gpu = (recipe(declared[name]) for name in ("worker", "gpu-worker"))
    assert not re.search(r"\blld\b|nvidia", cpu)
    sanitizer = Path(re.search(r"(\S+/compute-sanitizer) --version", gpu)[1])
    assert f'"{sanitizer.parent}"' in Path(real.__file__).with_name("sanitizer.py").read_text()
    for folder in re.search(r"ln --symbolic .* /(\S+) /(\S+) ", gpu).groups():
        assert any(fnmatch(folder, pattern) for pattern in SYSTEM)
    for command in re.findall(r"(?m)^RUN (?:--\S+ )?(.*)", gpu.replace("\\\n", "")):
        subprocess.run(["sh", "-n", "-c", command], check=True)


def test_redis_wants_a_password_that_is_in_no_command_line():
    service, broker = services({})["redis"], Redis()
    *shell, script = (word.replace("$$", "$") for word in service["command"])
    assert not re.search(rf"\b{SECRETS['REDIS_PASSWORD']}\b", script)
    broker.command = [*shell, script.replace("\nEND", f"\nbind 127.0.0.1\nport {broker.port}\nEND")]
    broker.popen, open_url = {"env": os.environ | service["environment"]}, broker.url
    broker.url = open_url.replace("//", f"//:{SECRETS['REDIS_PASSWORD']}@")
    with broker, redis.Redis.from_url(open_url) as stranger, pytest.raises(redis.AuthenticationError):
        stranger.ping()


def test_the_health_checks_pass(stack):
    assert succeeds(stack.services["api"], "healthcheck")
    assert wait_for(lambda: succeeds(stack.services["worker"], "healthcheck"))


def test_an_upload_is_confined(stack, tmp_path):
    (secret := tmp_path / "secret").write_text("hush")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = PRYING.format(secret=str(secret), worker=stack.worker.process.pid, port=listener.getsockname()[1])
        case = stack.api.wait_until(stack.api.upload(script), lambda case: case["result"] or case["finished_at"])
    stack.api.client.delete(f"/repro/{case['id']}")
    assert "denied denied denied denied" in case["result"]["failure"]["message"]


def test_an_upload_ends_as_a_kernel_with_its_mlir_and_bisection(stack):
    case = stack.api.finished(stack.api.upload(ASSERTS_IN_A_PASS, bisect=True, mlir=False))
    result = case["result"]
    assert (case["state"], result["status"], result["failure"]["kind"]) == ("done", "minimized", "assertion")
    assert result["size"]["after"] < result["size"]["before"]
    assert "program_id" not in stack.api.file(case["id"], "minimized.py")
    assert result["failure"]["pass"] in stack.api.file(case["id"], "reproducer.mlir")

    with psycopg.connect(stack.database) as connection:
        query = "SELECT axis, value, outcome FROM bisection_cells WHERE repro_id = %s"
        cells = set(connection.execute(query, [case["id"]]))
    assert {("releases", "3.6.0", "same"), ("targets", "sm_90", "same")} < cells
