"""Whole sweeps, with the real compiler. Each cell imports torch, so one sweep shows many things."""

import json
import sys
from xml.etree import ElementTree

import httpx
import pytest

from tests.apps import serving
from tests.stored import store
from trimton_store.tokens import create_token

__all__ = ["store"]

ONE_CELL = ("--gpu", "H100", "--triton", "3.6.0")
CLEAN = """\
import torch, triton, triton.language as tl
import sizes

@triton.jit
def kernel(p):
    tl.store(p + tl.arange(0, sizes.BLOCK), 1.0)

kernel[(1,)](x := torch.zeros(64, device="cuda"))
assert x.sum() == 64
open("written.txt", "w").close()
"""
# Triton's own key is blind to each of these ways for a constant to reach a kernel.
INDIRECT = """
class Sizes: pass
Sizes.BLOCK = tl.constexpr(sizes.BLOCK)

@triton.jit
def block(): return tl.arange(0, sizes.BLOCK)

@triton.constexpr_function
def imported():
    import sizes
    return sizes.BLOCK

@triton.jit
def of_class(p, OWNER: tl.constexpr): tl.store(p + tl.arange(0, OWNER.BLOCK), 1.0)

@triton.jit
def of_function(p, F: tl.constexpr): tl.store(p + F(), 1.0)

@triton.jit
def of_import(p): tl.store(p + tl.arange(0, imported()), 1.0)

of_class[(1,)](x, Sizes), of_function[(1,)](x, tl.constexpr(block)), of_import[(1,)](x)
"""


def failures(cell):
    def place(origin):
        return origin["kernel"], (origin["failing"] or origin["source"])["line"]

    return {(each["tests"][0].partition("::")[2], *place(each["origin"])) for each in cell["failures"]}


def outcomes(cell, kernel):
    (variants,) = (each["variants"] for each in cell["kernels"] if each["name"] == kernel)
    return {int(each["config"]["N"]): each["outcome"] for each in variants}


def test_three_failures_on_two_gpus(project):
    project.copy("faults/test_three_failures.py")
    (project.folder / "pyproject.toml").write_text('[tool.trimton]\ngpu = ["A10", "H100"]\ntriton = ["3.6.0"]\n')
    summary = project.folder / "summary.md"
    github = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(project.folder), "GITHUB_STEP_SUMMARY": str(summary)}

    assert project.sweep(".", "--no-minimize", "--junit", "reports/junit.xml", **github) == 1

    a10, h100 = project.document["cells"]
    assert failures(h100) == {("test_odd", "odd", 18), ("test_mm", "mm", 7)}
    assert failures(a10) == {("test_fp8", "cast", 15), *failures(h100)}
    assert [group["kind"] for group in project.document["failures"]].count("frontend_error") == 2
    cast, mm, _ = h100["kernels"]
    assert cast["variants"][0]["registers"] > 0 == cast["variants"][0]["spills"]
    assert all(each["shared_memory"] > h100["shared_memory_limit"] for each in mm["variants"])
    junit = ElementTree.parse(project.folder / "reports/junit.xml").getroot()
    assert [(suite.get("tests"), suite.get("failures")) for suite in junit] == [("3", "3"), ("3", "2")]
    assert "::error file=test_three_failures.py,line=15," in project.stdout
    assert summary.read_text() == (project.folder / "trimton-out/report.md").read_text()


def test_a_suite_keeps_its_meaning_and_a_second_sweep_compiles_nothing(project):
    tests = project.copy("sweep/test_meanings.py")

    assert project.sweep(tests, *ONE_CELL, "--no-minimize") == 1

    first = project.document
    (cell,) = first["cells"]
    assert failures(cell) == {("test_goes_on", "aborts", 22), ("test_goes_on", "undefined", 29)}
    assert sorted(group["kind"] for group in first["failures"]) == ["frontend_error", "llvm_error"]
    compiled, caught = dict.fromkeys((64, 32, 16, 8, 4), "compiled"), dict.fromkeys((48, 24, 12), "caught")
    assert outcomes(cell, "fill") == compiled | caught
    assert outcomes(cell, "tuned") == {64: "ruled_out", 16: "compiled", 32: "compiled"}
    assert [each["name"] for each in first["not_reached"]] == ["never_launched"]
    assert [gap["test"] for gap in cell["gaps"]] == [f"{tests}::test_cannot_run"]
    assert (cell["tests"][f"{tests}::test_xfail"], cell["tests"][f"{tests}::test_skipped"]) == ("xfailed", "skipped")

    flags = ("--baseline", "trimton-out/sweep.json", "--configs", "first", "--timeout", "300")
    assert project.sweep(*ONE_CELL, *flags, "--", sys.executable, "-m", "pytest", "-p", "xdist.plugin", "-n1") == 0

    (again,) = project.document["cells"]
    assert (again["compiled"], again["cached"]) == (0, cell["compiled"] - 1)
    assert outcomes(again, "tuned") == {64: "ruled_out", 16: "compiled"}
    assert (failures(again), again["tests"]) == (failures(cell), cell["tests"])


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_clean_script_passes_until_a_constant_of_another_module_breaks_it(project, store):
    (project.folder / "clean.py").write_text(CLEAN + INDIRECT)
    (project.folder / "sizes.py").write_text("BLOCK = 64\n")
    assert project.sweep("clean.py", "--gpu", "gfx942", "--triton", "3.6.0") == 0
    assert project.document["cells"][0]["kernels"][0]["variants"][0]["registers"] > 0
    assert not (project.folder / "written.txt").exists()

    (project.folder / "sizes.py").write_text("BLOCK = 48\n")
    with store.database.write() as session:
        token = create_token(session, "ada")
    with serving(store) as url:
        flags = ("--gpu", "gfx942", "--triton", "3.6.0", "--jobs", "1", "--server", url)
        assert project.sweep("clean.py", *flags, TRIMTON_TOKEN=token) == 1
        (group,) = project.document["failures"]
        assert len(project.document["cells"][0]["failures"]) == 4
        page = group["cases"][0]
        case = httpx.get(page.replace("/cases/", "/repro/"), headers={"Authorization": f"Bearer {token}"})
    assert case.is_success and "gfx942" in case.text and "sweep" in case.json()["tags"]
    folder = project.folder / "trimton-out" / group["folder"]
    result = json.loads((folder / "result.json").read_text())
    assert (result["status"], result["failure"]["signature"]) == ("minimized", group["signature"])
    assert result["origin"]["source"]["file"] == "clean.py"
    assert "tl.arange(0, " in (folder / "minimized.py").read_text()


def test_a_program_that_is_cut_short_or_launches_nothing_is_not_green(project):
    assert project.sweep(*ONE_CELL, "--timeout", "0.2", "--", "sleep", "30") == 3
    assert "--timeout" in project.stdout
    assert project.sweep(*ONE_CELL, "--", "true") == 3
    assert "No kernel was launched" in project.stdout


def test_a_program_that_never_starts_is_bad_input(project):
    assert project.sweep(*ONE_CELL, "--", "false") == 2
    assert "status 1 before it launched" in project.stderr
    assert project.sweep(*ONE_CELL, "--", "no-such-program") == 2
    assert not (project.folder / "trimton-out").exists()


def test_a_release_that_does_not_know_the_gpu_is_a_gap(project):
    (project.folder / "clean.py").write_text(CLEAN)
    (project.folder / "sizes.py").write_text("BLOCK = 64\n")
    for _ in range(2):
        assert project.sweep("clean.py", "--gpu", "sm_140", "--triton", "3.6.0") == 3
        assert "Even a trivial kernel fails" in project.stdout


def test_a_swallowed_crash_fails_and_checks_of_unknown_values_do_not(project):
    tests = project.copy("sweep/test_verdicts.py")

    assert project.sweep(tests, *ONE_CELL, "--no-minimize") == 1

    def names(nodes):
        return {node.removeprefix(f"{tests}::") for node in nodes}

    (cell,) = project.document["cells"]
    assert {group["kind"]: names(group["tests"]) for group in project.document["failures"]} == {
        "assertion": {"test_swallows_a_crash", "test_skips_on_a_crash"},
        "frontend_error": {"test_xfails_elsewhere", "Case::test_goes_on", "test_shares[1]", "test_shares[2]"},
        "host_error": {"test_host_error"},
    }
    assert names(str(gap["test"]) for gap in cell["gaps"]) == {
        *("test_compiles_after_all", "test_xfail_hides_a_gap", "test_steered", "test_steered_too"),
        *("test_host_error", "test_shares[1]", "test_shares[2]"),
    }
    assert outcomes(cell, "fill") == {3: "failed", **dict.fromkeys((2, 4, 16, 64), "compiled")}
