import pytest

from tests.sweep.documents import cell, swept
from trimton.model.errors import BadInput
from trimton.sweep.baseline import compared, read_baseline
from trimton.sweep.document import Gap
from trimton.sweep.observing import NOT_ALL_RAN
from trimton.sweep.results import examples
from trimton.sweep.running import STOPPED

GAP = Gap("A kernel's output, which is unknown here, steered the script at a.py:12", "test_a.py::test")


@pytest.mark.parametrize(
    ("now", "code"),
    [
        (cell(["a"]), 0),
        (cell(["a"], line=30, test="test_b.py::moved"), 0),
        (cell(["a", "b"]), 1),
        (cell(["a"], message="another"), 1),
        (cell(["a"], gpu="sm_80"), 1),
        (cell(["a"], triton="3.7.0"), 1),
        (cell(["a"], triton="3.7.0", asked="newest"), 0),
        (cell(["a"], gaps=[Gap(GAP.message.replace("12", "14"), GAP.test)]), 0),
        (cell(["a"], gaps=[Gap(GAP.message, "test_a.py::other")]), 3),
        (cell(["a", "b"], gaps=[Gap("New.")]), 1),
    ],
)
def test_only_what_is_new_fails(now, code):
    assert compared(swept(now), [swept(cell(["a"], gaps=[GAP], asked="newest"))]).exit_code == code


def test_a_stopped_sweep_is_never_green():
    stopped = swept(cell(compiling=["a"], gaps=[Gap(STOPPED)]))
    assert compared(stopped, [stopped]).exit_code == 3


def test_a_gpu_may_skip_all_its_tests_unless_every_gpu_does():
    skipping = cell(state="skipped", gpu="sm_80")
    assert (swept(skipping, cell(compiling=["a"])).exit_code, swept(skipping).exit_code) == (0, 3)
    assert swept(cell(gpu="sm_80"), cell(compiling=["a"])).exit_code == 3


def test_only_what_was_seen_to_compile_is_mended():
    before = [swept(cell(["a", "b", "c"])), swept(cell(["a"], gpu="sm_80"))]
    mended = compared(swept(cell(["c"], compiling=["a"])), before).mended
    assert [(each.cell, each.failure.origin.kernel) for each in mended] == [("sm_90, Triton 3.6.0", "a")]
    assert not compared(swept(cell(compiling=["a"], state="skipped")), before).mended


def test_the_new_kernel_of_a_known_failure_is_the_one_to_minimize():
    ran = [cell(["a", "b"])]
    found = compared(swept(*ran), [swept(cell(["a"]))])
    assert [each.origin.kernel for _, each in examples(found.failures[0], found, ran)] == ["b", "a"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_sweep_reads_back(tmp_path, encoding):
    sweep = swept(cell(["a"], ["b"], [GAP]))
    (path := tmp_path / "sweep.json").write_text(sweep.to_json(), encoding, newline="\r\n")
    assert read_baseline(path).to_json() == sweep.to_json()


@pytest.mark.parametrize("text", ["", "[]", '{"status": "minimized"}', '{"sweep_schema": 2, "cells": []}', "[" * 9999])
def test_any_other_file_is_refused(tmp_path, text):
    (path := tmp_path / "sweep.json").write_text(text)
    with pytest.raises(BadInput, match="is not the sweep"):
        read_baseline(path)


def test_tests_that_did_not_run_are_known_only_by_name():
    def cut_short(*tests):
        ran = cell(compiling=["a"], gaps=[Gap(f"{len(tests)} {NOT_ALL_RAN}")])
        ran.seen.tests.update(dict.fromkeys(tests, "not run"))
        return swept(ran)

    before = [cut_short("one", "two")]
    assert [compared(cut_short(*now), before).exit_code for now in (["two"], ["two", "three"])] == [0, 3]
