from dataclasses import replace

from playwright.sync_api import expect

from tests.dashboard.visits import ONE_DATABASE
from tests.stored import RESULT, add_finished
from trimton.model.result import Bisection, Cell, Outcome
from trimton.model.stack import Frame, Stack
from trimton.model.targets import TARGETS
from trimton.model.tests import LIT_TEST, REGRESSION_TEST, WrittenTest
from trimton_store.database import now
from trimton_store.tables import Retest

pytestmark = ONE_DATABASE

FULL = replace(
    RESULT,
    artifacts={**RESULT.artifacts, LIT_TEST: "// RUN: triton-opt %s\n", REGRESSION_TEST: "def test_it(): ...\n"},
    stack=Stack((Frame("<b>emit</b>", "lib/A.cpp", 7), Frame("@someone")), "SIGABRT", "addr2line"),
    tests=(WrittenTest(LIT_TEST, fails_on="3.6.0 sm_90"), WrittenTest(REGRESSION_TEST, fails_on="3.6.0 sm_90")),
    bisection=Bisection(
        (Cell("3.6.0", Outcome.SAME), Cell("3.7.0", Outcome.SAME)),
        tuple(Cell(name, Outcome.SAME) for name in list(TARGETS)[:11]),
    ),
)


def test_a_case_opens_with_its_headline_and_folds_its_stack_and_tests(store, page, site):
    page.goto(f"{site}/cases/{(case := add_finished(store, FULL))}")
    expect(page.locator("#headline")).to_have_text("Still fails on 3.7.0, the newest release tried.")
    expect(page.get_by_label("Targets")).to_have_text("✕ fails on all 11 targets tried")
    expect(frames := page.get_by_label("The C++ stack")).to_be_hidden()
    page.locator("#stack summary").click()
    expect(frames).to_have_text("<b>emit</b> at lib/A.cpp:7\n@someone")
    page.locator("#tests summary").last.click()
    expect(page.get_by_role("group", name=REGRESSION_TEST)).to_have_text("def test_it(): ...")
    assert page.request.get(f"{site}/cases/{case}/files/{LIT_TEST}").text() == FULL.artifacts[LIT_TEST]
    folded = page.get_by_label("The comment", exact=True).locator("summary").all_inner_texts()
    assert {"C++ stack", "Lit test: test.mlir", "Regression test: test_regression.py"} <= set(folded)


def test_both_launches_show_on_the_page_and_in_its_comment(store, visit):
    case = add_finished(store, replace(RESULT, artifacts={**RESULT.artifacts, "two_launches.py": "route_first()\n"}))
    page = visit().get(f"/cases/{case}").text
    assert f"/cases/{case}/files/two_launches.py" in page
    assert "route_first" in page.partition("With the launch that writes the bad value")[2]


def test_the_headline_follows_a_retest(store, visit):
    case = add_finished(store, FULL)
    with store.database.write() as session:
        session.add(Retest(repro_id=case, release="3.8.0", outcome="passes", message="", at=now(session)))
    assert 'id="headline">Passes on 3.8.0, the newest release tried.<' in visit().get(f"/cases/{case}").text
