"""An earlier run's best result is a candidate like any other, and nothing that it says is believed."""

from dataclasses import replace

import pytest

from tests.jobs import Forking
from tests.reduce.mlir.samples import BAD_SCAN
from tests.scripts import BAD_RANGE
from trimton import pipeline
from trimton.intake import read_upload
from trimton.model.case import Hints
from trimton.model.errors import CannotRun
from trimton.model.options import Options
from trimton.model.progress import Step
from trimton.model.resumption import Fate, Resumed, Resuming
from trimton.problems.diagnose import diagnose
from trimton.reduce.driver import reduce
from trimton.reproduce.module import reproduce_module
from trimton.runner.job import Job
from trimton.runner.runner import Interrupted

ON_SM_90 = "    if tl.target_info.cuda_capability_geq(9):\n        tl.arange(0, 3)\n"
SCRIPT = BAD_RANGE.replace("    tl.store(out + tl.arange(0, 3), doubled)\n", ON_SM_90)


@pytest.fixture(scope="module")
def runner():
    """With one release, so that no control is sought in another."""
    with pytest.MonkeyPatch.context() as patch, Forking("3.6.0", (), Options(jobs=1, bisect=False)) as runner:
        patch.setenv("TRIMTON_RELEASES", "3.6.0")
        patch.setattr(pipeline, "write_tests", lambda _: None)
        yield runner


def run(runner, script, earlier=None, listener=None):
    job = Job(read_upload("k.py", script.encode(), Hints("3.6.0", "sm_90")), runner, pipeline.REPORTER, listener)
    pipeline.run(job, earlier=earlier)
    return job


@pytest.fixture(scope="module")
def first(runner):
    return run(runner, SCRIPT).result()


def with_file(result, name, text):
    return replace(result, artifacts={**result.artifacts, name: text})


def test_a_resumed_run_reports_all_that_the_first_did_and_never_shows_less(runner, first):
    shown = []
    lying = replace(first, size_before=1, origin=None, control="9.9.9 sm_1")
    result = run(runner, SCRIPT, lying, lambda progress: shown.append(progress.best)).result()
    assert first.control and first.origin and first.size_after < first.size_before
    for name in ("size_before", "size_after", "origin", "failure", "control", "confirmed", "artifacts", "finished"):
        assert getattr(result, name) == getattr(first, name)
    assert max(each.size_after for each in shown if each) == first.size_after
    assert "The search resumed from an earlier run's minimized.py" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("name", "edit", "fate"),
    [
        ("minimized.py", lambda text: text.replace("0, 3", "0, 4"), Fate.NOT_THE_SAME),
        ("minimized.py", lambda text: text.replace("tl.target_info.cuda_capability_geq(9)", "1"), Fate.NOT_THE_SAME),
        ("minimized.py", lambda text: text[: len(text) - 5], Fate.UNFIT),
        ("minimized.py", lambda text: f"open('notes', 'w')\n{text}", Fate.UNFIT),
        ("original.py", lambda text: f"{text}print()\n", Fate.OTHER_INPUT),
    ],
    ids=["passes", "loses the control", "cut off", "gains an effect", "stale"],
)
def test_a_stale_or_edited_result_is_dropped_with_a_word(runner, first, name, edit, fate):
    def stop_at_first_result(progress):
        if progress.best:
            raise Interrupted

    job = run(runner, SCRIPT, with_file(first, name, edit(first.artifacts[name])), stop_at_first_result)
    assert [each.fate for each in job.evidence.all(Resumed)] == [fate]
    delivered = job.result().artifacts["minimized.py"]
    assert ON_SM_90 in delivered and "notes" not in delivered
    assert "minimized.py was dropped" in " ".join(job.result().notes)


def test_a_run_that_ends_before_it_has_taken_up_the_result_gives_none_in_its_place(runner, first):
    def stop(progress):
        assert not progress.best
        if progress.step is Step.REDUCE:
            raise Interrupted

    with pytest.raises(CannotRun, match="The earlier result stays"):
        run(runner, SCRIPT, first, stop)


def test_a_module_is_resumed_too(runner):
    def reduced(earlier):
        job = Job(read_upload("k.mlir", BAD_SCAN.encode(), Hints("3.6.0", "sm_90")), runner, pipeline.REPORTER)
        job.evidence.add(*[Resuming(earlier)] * bool(earlier))
        problem = diagnose(reproduce_module(job), job)
        reduce(next(problem.reductions()), job, problem)
        return job

    earlier = reduced(None).result()
    later = reduced(earlier)
    assert [each.fate for each in later.evidence.all(Resumed)] == [Fate.TAKEN]
    assert later.result().confirmed and later.result().size_after <= earlier.size_after < earlier.size_before
