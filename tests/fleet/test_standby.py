"""An engine that is started ahead of its job, in the real sandbox."""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from tests.servers import wait_for
from tests.stored import RESULT
from trimton.model.case import Hints
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.report.document import ResultDocument
from trimton.runner import spare_probes
from trimton.runner.confinement.trust import STRANGER, Trust
from trimton.toolchains.provision import provide
from trimton_store.settings import Settings
from trimton_worker import standby as module
from trimton_worker.messages import Order
from trimton_worker.process import running_engine
from trimton_worker.site import Site

SITE = Site(Settings(warm_toolchains=2), (), 1, confined=True)
OPTIONS = Options(jobs=SITE.cores_a_job, budget=77, bisect=False, use_gpu=False)
TELLS = """\
import os, socket, triton
try:
    socket.socket()
except OSError:
    raise ValueError("walled in" if os.getuid() else "root")
"""


def ran_on(release, trials=9):
    return ResultDocument.of(replace(RESULT, triton=release, trials=trials))


def probes_below(processes):
    found = set()
    for each in processes:
        with suppress(psutil.Error):
            found |= {word.split('"scratch": "')[1].split('"')[0] for word in each.cmdline() if '"scratch": "' in word}
    return found


def test_the_next_job_takes_the_waiting_probe_and_nothing_outlasts_it():
    with provide("3.6.0"), closing(module.Standby(SITE)) as standby:
        for release in ("3.6.0", "0.0.1"):  # what is not in the cache is not fetched
            standby.note(ran_on(release))
        standby.prepare()
        engine = standby.take()
        assert standby.take() is None
        root = psutil.Process(engine._reaper.pid)
        folders = wait_for(lambda: len(found := probes_below(root.children(recursive=True))) == 2 and found)
        ahead = root.children(recursive=True)
        order = Order(name="k.py", content=TELLS.encode(), hints=Hints("3.6.0", "sm_90"), options=OPTIONS)
        with running_engine(order, None, engine):
            assert engine.is_waiting.wait(300)
            message = engine.inbox.findings.document.failure.message
            assert probes_below(root.children(recursive=True)) == folders
    assert "walled in" in message
    assert not psutil.wait_procs(ahead, 60)[1]
    assert not any(Path(folder).parent.exists() for folder in folders)


def test_only_recent_releases_are_warmed_once_a_job_and_not_for_ever(monkeypatch):
    started = []

    class Engine:
        def __init__(self, warm_up, _gpu):
            self.releases, self.ended = [each.release for each in warm_up.recent], module.threading.Event()
            self.stop = self.ended.set
            started.append(self)

    monkeypatch.setattr(module, "EngineProcess", Engine)
    monkeypatch.setattr(module, "IDLE_SECONDS", 0)
    standby = module.Standby(SITE)
    standby.prepare()
    for result in (ran_on("3.1.0"), ran_on("3.2.0"), ran_on("3.3.0"), ran_on("3.2.0"), ran_on("3.9.0", 0), None):
        standby.note(result)
    standby.prepare()
    assert started[0].ended.wait(60)
    standby.prepare()
    assert [each.releases for each in started] == [["3.2.0", "3.3.0"]]


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"is_alive": False},
        {"trust": Trust()},
        {"options": replace(OPTIONS, unconfined=True)},
        {"options": replace(OPTIONS, memory_bytes=1)},
        {"packages": (Path("/requirements"),)},
        {"real": True},
    ],
    ids=lambda change: "".join(change) or "equal",
)
def test_a_spare_stands_in_only_for_its_equal_and_only_once(monkeypatch, change):
    started = []

    class Probe:
        def __init__(self, *_):
            self.is_closed = False
            started.append(self)

        def hand_over(self, *_):
            return change.get("is_alive", True)

        def close(self):
            self.is_closed = True

    monkeypatch.setattr(spare_probes, "Probe", Probe)
    with (
        provide("3.6.0") as own,
        spare_probes.keeping_spares([("3.6.0", TARGETS["sm_90"])], replace(OPTIONS, budget=5)),
    ):
        spare, toolchain = started[0], replace(own, packages=change.get("packages", own.packages))
        asked = (change.get("options", OPTIONS), change.get("trust", STRANGER), TARGETS["sm_80"], False)
        taken = [spare_probes.start_probe(toolchain, *asked, change.get("real", False)) for _ in range(2)]
        assert [each is spare for each in taken] == [not change, False]
        assert spare.is_closed == bool(change)
    assert started[1].is_closed
