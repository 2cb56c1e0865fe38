from dataclasses import replace

import pytest

from trimton.bisect.stage import bisect
from trimton.finding import Finding
from trimton.oracle.trial import Trial
from trimton.report.result import Result, Status
from trimton.targets import TARGETS
from trimton.tracker import Tracker


@pytest.fixture
def bisected(monkeypatch):
    """Runs the stage alone. Unless a minimized script is given, the captured launch stands for it."""

    def run(lab, script, target, releases, minimized=None, listener=None):
        monkeypatch.setenv("TRIMTON_RELEASES", releases)
        original = Trial.of_script(script, TARGETS[target])
        [incident] = lab.run(replace(original, capture=True)).incidents
        finding = Finding(original, incident, incident.launch)
        run.tracker = Tracker(Result(Status.MINIMIZED, "", lab.release, target, failure=incident.failure), listener)
        bisect(finding, Trial.of_script(minimized or incident.launch or script, TARGETS[target]), lab, run.tracker)
        return run.tracker.result

    return run
