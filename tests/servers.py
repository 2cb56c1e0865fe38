"""Real servers on free loopback ports, for tests and benchmarks. Each is a context manager."""

import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import redis

TOKEN = "a-token-for-tests"
PATIENCE = 300  # seconds; the machine may be loaded


def wait_for(condition, seconds=PATIENCE):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s in vain"
        time.sleep(0.1)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    """Debian keeps Postgres's programs, and PgBouncer, off the PATH."""
    folders = [Path(sys.executable).parent, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"]))
    assert found, f"{name} is missing: run scripts/install-test-programs.sh"
    return found


def service_environment(**settings):
    """This process's environment with only the given TRIMTON_ settings, and the same toolchain cache."""
    shared = ("TRIMTON_CACHE", "TRIMTON_RELEASES", "TRIMTON_COMMITS_API")
    kept = {k: v for k, v in os.environ.items() if not k.startswith("TRIMTON_") or k.startswith(shared)}
    settings = {"warm_toolchains": 0} | settings  # a probe that no test takes would cost the others their cores
    return kept | {f"TRIMTON_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self, command, **popen):
        self.command, self.popen = command, popen
        self.folder = Path(tempfile.mkdtemp(prefix="trimton-test-"))
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, cwd=self.folder, start_new_session=True, **self.popen
            )
        wait_for(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, self.log

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(60)
            self.kill()

    def kill(self):
        self.signal_group(signal.SIGKILL)
        self.process.wait()

    def signal_group(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def restart(self):
        self.stop()
        self.start()

    def leave_root(self):
        """For a program that refuses to run as root."""
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.popen = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)


class Postgres(Server):
    stop_signal = signal.SIGINT  # without waiting for clients

    def __init__(self):
        self.port = free_port()
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        super().__init__([program("postgres"), *options])
        self.leave_root()
        initdb = [program("initdb"), "-D", "data", "-U", "trimton", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(initdb, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self.popen)

    def url(self, database="postgres"):
        return f"postgresql://trimton@127.0.0.1:{self.port}/{database}"

    def new_database(self, template="template1"):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True


class PgBouncer(Server):
    """In transaction mode, with few sessions that are handed out in turn, so that clients keep changing theirs."""

    stop_signal = signal.SIGQUIT  # without waiting for clients

    def __init__(self, postgres):
        self.port, self.postgres = free_port(), postgres
        super().__init__([program("pgbouncer"), "pgbouncer.ini"])
        (self.folder / "users").write_text('"trimton" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        self.leave_root()

    def new_database(self):
        return self.postgres.new_database().replace(f":{self.postgres.port}/", f":{self.port}/")

    def is_ready(self):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Redis(Server):
    """It saves nothing, so it restarts empty."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        super().__init__([program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""])

    def is_ready(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()


class Api(Server):
    """`trimton-server`. Keywords are settings: `Api(public_read=1)` sets TRIMTON_PUBLIC_READ."""

    def __init__(self, **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__([program("trimton-server"), "--port", str(self.port)])
        self.settings = {"home": self.folder / "home", "token": TOKEN} | settings
        self.popen = {"env": service_environment(**self.settings)}
        self.client = httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)

    def __exit__(self, *_):
        self.client.close()
        super().__exit__()

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.client.get("/healthz").is_success

    def upload(self, script, name="repro.py", **fields):
        """Returns the new case's id."""
        fields = {"triton": "3.6.0", "gpu": "sm_90", "bisect": False} | fields
        answer = self.client.post("/repro", files={"script": (name, script)}, data=fields)
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    def show(self, repro_id):
        return self.client.get(f"/repro/{repro_id}").raise_for_status().json()

    def wait_until(self, repro_id, condition):
        return wait_for(lambda: condition(case := self.show(repro_id)) and case)

    def finished(self, repro_id):
        return self.wait_until(repro_id, lambda case: case["state"] not in ("queued", "running"))

    def file(self, repro_id, name):
        return self.client.get(f"/repro/{repro_id}/files/{name}").raise_for_status().text


class Worker(Server):
    """`trimton-worker`, with a home of its own. It is ready once it says that it takes jobs, or refuses them."""

    def __init__(self, *arguments, environment=(), **settings):
        super().__init__([program("trimton-worker"), *arguments])
        self.popen = {"env": service_environment(home=self.folder / "home", **settings) | dict(environment)}

    @property
    def name(self):
        return re.search(r"Worker (\S+) (takes|refuses) jobs", self.log)[1]

    def start(self):
        (self.folder / "log").unlink(missing_ok=True)
        super().start()

    def is_ready(self):
        return "takes jobs" in self.log or "refuses jobs" in self.log


@contextmanager
def fleet_settings(postgres):
    """What an Api and its Workers must share: a new database, and a new Redis."""
    with Redis() as broker:
        yield {"database_url": postgres.new_database(), "broker_url": broker.url}
