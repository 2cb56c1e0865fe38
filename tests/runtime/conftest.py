from pathlib import Path

import pytest

from trimton.oracle import probe
from trimton.oracle.machine import Gpu
from trimton.runtime import stage
from trimton.targets import TARGETS


@pytest.fixture(autouse=True)
def interpreted_card(monkeypatch):
    monkeypatch.setattr(probe, "PROBE_MAIN", Path(__file__).with_name("interpreted_card.py"))
    monkeypatch.setattr(stage, "local_gpus", lambda: [Gpu(index=0, name="interpreted card", target=TARGETS["sm_90"])])
    monkeypatch.setenv("TRIMTON_RELEASES", "3.6.0")
