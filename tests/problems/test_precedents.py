"""A run that is told of an earlier result, with the real compiler."""

from dataclasses import replace

from tests.scripts import BAD_RANGE
from trimton import pipeline
from trimton.intake import read_upload
from trimton.model.case import Hints
from trimton.model.precedent import Known, Precedent
from trimton.model.records import Searched
from trimton.report.document import ResultDocument
from trimton.report.files import output_files
from trimton.runner.job import Job

WILD_STORE = """\
import torch, triton, triton.language as tl

@triton.jit
def scatter(slots, out):
    tl.store(out + tl.load(slots), 1.0)

scatter[(1,)](torch.full((1,), -(1 << 28), device="cuda"), torch.zeros(4, device="cuda"))
"""


def run(runner, script, answer, name="repro.py", gpu="sm_90", environment=""):
    sightings = []
    job = Job(read_upload(name, script.encode(), Hints("3.6.0", gpu, environment)), runner, pipeline.REPORTER)
    job.options = replace(runner.options, bisect=False, use_gpu=False)
    pipeline.run(job, lambda sighting: sightings.append(sighting) or answer)
    assert bool(job.evidence.all(Searched)) == (answer is None)
    return *sightings, job.result()


def test_the_same_launch_in_another_script_takes_the_earlier_result(runner):
    first, reduced = run(runner, BAD_RANGE, None)
    earlier = ResultDocument.of(reduced).to_result(reduced.artifacts)
    moved = "print('another commit')\n" + BAD_RANGE.replace("* 2", "*2  # why")
    second, reused = run(runner, moved, Precedent(earlier, is_same_script=False), name="moved.py")
    assert first.launch_key == second.launch_key and first.script_key != second.script_key
    assert reused.artifacts == {**reduced.artifacts, "original.py": moved}
    assert (reused.origin.source.file, reused.size_after, reused.finished) == ("moved.py", reduced.size_after, True)
    assert reused.failure.signature == reduced.failure.signature
    assert "An earlier case" in reused.notes[0] and "not checked on this one" in reused.notes[1]

    _, bisected = run(runner, BAD_RANGE, Precedent(earlier, True, needs_bisection=True, is_own=True))
    assert bisected.bisection.targets and bisected.artifacts["minimized.py"] == reduced.artifacts["minimized.py"]
    for cell in bisected.bisection.targets:
        assert {bisected.observations[at].target for at in cell.observations} == {cell.value}

    mended = replace(earlier, artifacts={"minimized.py": earlier.artifacts["minimized.py"].replace("0, 3", "0, 4")})
    _, unbisected = run(runner, BAD_RANGE, Precedent(mended, True, needs_bisection=True))
    assert not unbisected.bisection.targets and "so it was not bisected" in " ".join(unbisected.notes)


def test_another_value_or_target_is_another_launch(runner):
    variants = [(BAD_RANGE, "sm_90"), (BAD_RANGE, "sm_80"), (BAD_RANGE.replace("1.5", "2"), "sm_90")]
    runs = [run(runner, script, Known(), gpu=gpu) for script, gpu in variants]
    assert len({sighting.launch_key for sighting, _ in runs}) == 3
    assert all("was not reduced" in result.summary and not result.finished for _, result in runs)


def test_the_report_says_where_torch_was_another(runner):
    own = runner.toolchain("3.6.0").torch
    same, other = (
        run(runner, BAD_RANGE, Known(), environment=f"torch {each}+cu128")[1]
        for each in (own.partition("+")[0], "2.1.2")
    )
    assert set(other.assumptions) - set(same.assumptions) == {
        f"The script ran with torch {own}, and not with the report's 2.1.2+cu128."
    }
    assert "torch" not in " ".join(same.assumptions)


def test_a_secret_that_the_earlier_result_needs_is_not_masked_again(runner):
    script = 'password = "q8Zx2Lm9Vt4Rb7Nk1Wc5"\n'
    _, stopped = run(runner, BAD_RANGE, Known())
    earlier = replace(stopped, artifacts={"minimized.py": script})
    assert output_files(earlier)["minimized.py"] != script
    assert output_files(run(runner, BAD_RANGE, Precedent(earlier, True))[1])["minimized.py"] == script


def test_a_failure_at_run_time_takes_the_result_of_the_same_files_only(runner):
    first, found = run(runner, WILD_STORE, Known())
    assert (found.failure.stage, found.is_interpreted) == ("run", True)
    other, _ = run(runner, WILD_STORE.replace("28", "29"), Known())
    generator = "The kernels of `torch.compile` are those that torch 2.9 generates."
    on_card = replace(
        found,
        simulated=False,
        is_interpreted=False,
        finished=True,
        artifacts={**found.artifacts, "minimized.py": "reduced"},
        notes=(f"{generator} The report names torch 2.1.2, which may generate others.",),
        assumptions=("Another reporter's.",),
    )
    same, reused = run(runner, WILD_STORE, Precedent(on_card, is_same_script=True))
    assert first.launch_key == same.launch_key != other.launch_key
    assert (reused.executed, reused.artifacts, reused.finished) == (on_card.executed, on_card.artifacts, True)
    assert "An earlier case" in reused.notes[0]
    assert (reused.notes[1:], reused.assumptions) == ((generator,), found.assumptions)
