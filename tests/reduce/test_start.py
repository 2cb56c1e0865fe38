"""Which script a reduction starts from, with a runner that runs nothing."""

import contextlib

import pytest

from trimton.model.case import Case, Environment, Form
from trimton.model.failure import Failure, Kind
from trimton.model.finding import Finding
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.model.trial import Incident, Run, Trial
from trimton.model.trouble import Cause, Trouble
from trimton.pipeline import REPORTER
from trimton.problems.compiler.problem import ScriptProblem
from trimton.reduce.driver import reduce
from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.start import choose_start
from trimton.runner.confinement.trust import Trust
from trimton.runner.job import Job

INCIDENT = Incident(Failure(Kind.HOST_ERROR, "host", None, "KeyError", "KeyError"))
FAILS = Run((INCIDENT,))


class Answering:
    release, trials, start_up_seconds = "3.6.0", 0, 0
    trust = Trust()

    def __init__(self, observation, **options):
        self.options = Options(**options)
        self._observation = observation

    def run_all(self, trials):
        return [self._observation for _ in trials]

    def budget_moved_by(self, _seconds):
        return contextlib.nullcontext()


def finding(**files):
    encoded = {f"{name}.py": text.encode() for name, text in files.items()}
    return Finding(Trial(encoded, "main.py", TARGETS["sm_90"]), INCIDENT)


@pytest.mark.parametrize(
    ("observation", "words"),
    [(Run(trouble=Trouble(Cause.MACHINE, "It needs the network.")), "It needs the network."), (Run(), "did not fail")],
)
def test_the_note_says_why_nothing_was_reduced(observation, words):
    job = Job(Case(Form.SCRIPT, "main.py", {}, Environment()), Answering(observation), REPORTER)
    reduce(reduction := next(ScriptProblem(found := finding(main="{}[1]"), job).reductions()), job)
    assert reduction.minimized is found.original
    (note,) = job.result().notes
    assert words in note and ("did not fail" in note) == (observation.trouble is None)


@pytest.mark.parametrize("unconfined", [False, True])
def test_modules_are_joined_only_in_the_sandbox(unconfined):
    found = finding(main="import helper\nhelper.f(3)\n", helper="def f(n):\n    return {}[n]")
    start, _ = choose_start(found, Answering(FAILS, unconfined=unconfined))
    assert (start.program.text == "import helper\nhelper.f(3)\n") == bool(start.beside) == unconfined
    assert start.program.kernels_only == unconfined


def test_a_call_into_a_module_that_stays_beside_it_counts_as_that_module_s_effects():
    helper = "import os\ndef f(n):\n    os.remove(__file__ + str(n))"
    program = choose_start(finding(main="import helper\nhelper.f(3)\nprint(4)", helper=helper), Answering(FAILS))[
        0
    ].program
    three, four = (Edit((Patch(at, at + 1, "1"),), None) for at in map(program.text.index, "34"))
    assert program.edited([three]) is None
    assert program.edited([four]).text == "import helper\nhelper.f(3)\nprint(1)\n"
