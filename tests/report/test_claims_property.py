"""Whatever was observed, in whatever order: no two claims conflict, and each cites a run that shows it."""

import json
from dataclasses import replace
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from trimton.model.case import Case, Environment, Form
from trimton.model.change import Configuration, LeftOut, Measure, Remedy, Role, Setting
from trimton.model.failure import Failure, Kind
from trimton.model.observation import NOT_SHOWN, PASSES, SAME, Code, Purpose, Verdict
from trimton.model.options import Options
from trimton.model.records import Bisecting, ControlSought, Diagnosis, Draft, FirstRun
from trimton.model.result import Outcome
from trimton.model.targets import TARGETS
from trimton.model.trial import Run, Trial
from trimton.pipeline import REPORTER
from trimton.report.document import ResultDocument
from trimton.report.markdown import to_markdown
from trimton.runner.job import Job

FAILURE = Failure(Kind.PASS_FAILURE, "ttgir", "cse", "broken", "broken")
OTHER = Verdict(Outcome.OTHER, replace(FAILURE, message="else", essence="else"))
RELEASES, OWN = ("3.1.0", "3.2.0", "3.4.0", "3.6.0", "3.7.0+git1a2b", "3.9.0"), "3.4.0"
TRIAL = Trial.of_script("", TARGETS["sm_90"])
STAGES = [Configuration("k", (Setting("num_stages", Role.OPTION, "3", str(3 - step), step),)) for step in (1, 2)]
SWITCH = Remedy(Measure.SET_SWITCH, "DISABLE_MMA_V3=1")
PROGRAMS = (Code.ORIGINAL, Code.MINIMIZED)
PLACES = [replace(TRIAL, release=each) for each in RELEASES if each != OWN] + [
    replace(TRIAL, target=TARGETS[name]) for name in ("sm_80", "gfx942")
]
ASKED = [
    *(
        (purpose, code, at, None)
        for purpose in (Purpose.CONTROL, Purpose.RELEASE)
        for code in PROGRAMS
        for at in PLACES
    ),
    *((Purpose.CONTROL, Code.LAUNCH, at, None) for at in PLACES),
    *((Purpose.PARAMETER, Code.LAUNCH, TRIAL, change) for change in STAGES),
    *((Purpose.WORKAROUND, Code.ORIGINAL, TRIAL, change) for change in (*STAGES, SWITCH)),
    (Purpose.REMEDY, Code.LAUNCH, TRIAL, SWITCH),
    (Purpose.PASS, Code.MINIMIZED, TRIAL, LeftOut("cse")),
]
verdicts = st.sampled_from([PASSES, PASSES, PASSES, SAME, OTHER, NOT_SHOWN])
runs = st.lists(st.tuples(st.sampled_from(ASKED), verdicts, st.sampled_from([1, 5])), min_size=15, max_size=60)


def result_of(seen, confirmed):
    runner = SimpleNamespace(options=Options(), release=OWN, trials=0, start_up_seconds=0)
    job = Job(Case(Form.SCRIPT, TRIAL.entry, TRIAL.files, Environment()), runner, REPORTER)
    job.evidence.add(FirstRun(TRIAL, Run(), OWN), Diagnosis(FAILURE), ControlSought(True), Bisecting())
    job.observe(Purpose.FIRST, Code.ORIGINAL, TRIAL, SAME)
    confirmation = job.count(Purpose.CONFIRM, Code.MINIMIZED, TRIAL, confirmed, 2)
    job.evidence.drafts[Code.MINIMIZED] = Draft({"minimized.py": ""}, 1, confirmation=confirmation)
    for (purpose, code, trial, change), verdict, count in seen:
        job.observe(purpose, code, trial, verdict, change, (int(verdict is SAME), count))
    job.evidence.is_complete = True
    return job.result()


@settings(derandomize=True, deadline=None, max_examples=100)
@given(runs, st.sampled_from([1, 2, 2]))
def test_no_two_claims_conflict_and_each_cites_a_run(seen, confirmed):
    result = result_of(seen, confirmed)
    found, needed = result.bisection, 5 if confirmed == 1 else 1

    def at(program, release=OWN, target="sm_90", change=None, cited=None):
        listed = result.observations if cited is None else [result.observations[each] for each in cited]
        return [o for o in listed if (o.program, o.triton, o.target, o.change) == (program, release, target, change)]

    def works(*place, cited=None, **more):
        passed = sum(each.runs for each in at(*place, cited=cited, **more) if each.outcome == "passes")
        return passed >= needed and not {each.outcome for each in at(*place, **more)} & {"same", "other"}

    cells = [((cell.value, "sm_90"), cell) for cell in found.releases] + [((OWN, c.value), c) for c in found.targets]
    assert len({cell.value for _, cell in cells}) == len(cells)
    for place, cell in cells:
        assert cell.observations
        for program, outcome in (("minimized", cell.outcome), ("original", cell.original)):
            assert (outcome == "passes") == works(program, *place, cited=cell.observations)
            assert (outcome == "same") == any(each.outcome == "same" for each in at(program, *place))

    original = {cell.value: cell.original for cell in found.releases}
    for passing, failing in ((found.last_passing, found.first_broken), (found.first_fixed, found.last_broken)):
        assert bool(passing) == bool(failing)
        if passing:
            low, high = sorted(map(RELEASES.index, (passing, OWN)))
            assert (original[passing], original[failing], "+" in passing) == ("passes", "same", False)
            assert "passes" not in [original.get(each) for each in RELEASES[low + 1 : high] if "+" not in each]

    if result.control:
        assert works("minimized", *result.control.split())
        assert not {each.outcome for each in at("original", *result.control.split())} & {"same", "other"}
    assert bool(result.control) != any("not shown to be a valid program" in note for note in result.notes)

    for each in found.parameters:
        assert each.observations
        if each.nearest_passing:
            assert works("launch", change=f"num_stages={each.nearest_passing}", cited=each.observations)
    for each in found.passes:
        assert (each.outcome == "passes") == works("minimized", change="without cse", cited=each.observations)
    for each in result.workarounds:
        first = result.observations[each.observations[0]]
        place = (first.triton, first.target, first.change)
        assert (first.change or first.triton) in each.change
        assert works("launch" if first.change else "original", *place, cited=each.observations)
        assert each.verified_on_original == works("original", *place)

    assert ("comes and goes: it showed in 1 of 2 runs" in result.summary) == (confirmed == 1)
    assert ("A regression" in to_markdown(result)) == bool(found.last_passing)
    stored = json.loads(json.dumps(ResultDocument.of(result).to_json()))
    assert ResultDocument.read(stored).to_result(result.artifacts).observations == result.observations
