"""Which process a trial runs in."""

import subprocess
import sys
from dataclasses import replace

import pytest

from tests.probe.conftest import KERNELS
from trimton.model.targets import TARGETS
from trimton.model.trial import Position, Trial

WHERE = "import os\nprint(os.getpid(), flush=True)\n" + KERNELS
LAUNCH = "launch(torch.empty(16, device='cuda'))\n"
SCAN = """\
@triton.jit
def scan(p):
    x = tl.zeros((32, 32), tl.float32)
    tl.store(p, tl.sum(tl.dot(x, x) * tl.cumsum(tl.zeros((32, 1), tl.float32))))

scan[(1,)](torch.empty(1, device="cuda"))
"""


@pytest.fixture
def runner(runner_for):
    return runner_for("3.6.0")


def trial(source, **settings):
    return Trial.of_script(source, TARGETS["sm_90"], host_code=False, **settings)


def test_a_resident_outlives_a_stop_and_a_frontend_error_but_no_crash(runner):
    stopped = trial(WHERE + LAUNCH, stop_after=Position("frontend", None, 1))
    trials = [stopped, trial(WHERE + "broken()"), trial(WHERE + LAUNCH, types=True), trial(WHERE + SCAN), stopped]
    runs = [runner.run(replace(each, resident=True)) for each in trials]
    first, *later = (run.output.split()[0] for run in runs)
    assert [pid == first for pid in later] == [True, True, True, False]
    for run, alone in zip(runs, runner.run_all(trials), strict=True):
        assert (run.failure and run.failure.signature) == (alone.failure and alone.failure.signature)
        assert (run.types, run.facts.ended, run.facts.compiled) == (
            alone.types,
            alone.facts.ended,
            alone.facts.compiled,
        )


def test_a_resident_compiles_again_what_it_has_compiled(runner):
    again = trial(KERNELS + LAUNCH, types=True, resident=True)
    assert runner.run(again).types == runner.run(again).types != {}


def test_a_warm_probes_twin_has_compiled_nothing(runner):
    asks = trial("import os, trimton_probe\nprint(hasattr(trimton_probe, 'warm_up'), os.getppid())")
    warm, [fresh] = runner.run(asks).output.split(), runner.run_fresh([asks])
    assert (warm[0], fresh.output.split()[0]) == ("True", "False")
    assert fresh.output == runner.run_fresh([asks])[0].output  # no interpreter was started for it


BUSY_TWIN = """\
import os, select, sys
from trimton.probe.twin import Twin

def serve(replies):
    os.write(replies, b"r" * 300_000 + b"\\n")
    os.write(replies, b"%d\\n" % len(sys.stdin.readline()))
    os._exit(0)

twin, heard = Twin(serve, os.dup(1)), ""
twin.send("q" * 300_000)
while heard.count("\\n") < 2:
    ready, with_room, _ = select.select([twin.replies], [twin.requests] if twin.unsent else [], [])
    if with_room:
        twin.flush()
    heard += twin.whole_replies() if ready else ""
print(heard.split()[1])
"""


def test_a_long_request_and_a_long_reply_do_not_wait_for_each_other():
    assert subprocess.check_output([sys.executable, "-c", BUSY_TWIN], text=True, timeout=60) == "300003\n"


def test_an_anticipated_trial_runs_once_and_counts_once(runner, monkeypatch):
    monkeypatch.setattr(runner, "options", replace(runner.options, jobs=2))
    stamped, before = trial("import time\nprint(time.monotonic())"), runner.trials
    runner.anticipate([stamped, stamped])
    between = runner.run(trial("import time\nprint(time.monotonic(), end='')"))
    first, second = runner.run_all([stamped, stamped])
    assert float(first.output) < float(between.output) < float(second.output)
    assert runner.trials == before + 3
