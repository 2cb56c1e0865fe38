import io
import re
import zipfile
from dataclasses import replace

import pytest
from pydantic import SecretStr

from tests.dashboard.visits import ONE_DATABASE, Visit, words
from tests.servers import Redis
from tests.stored import FAILURE, RESULT, add_finished, column, deliver, submission, take
from trimton.model.case import Hints
from trimton.model.failure import Blame, Kind
from trimton.model.result import Bisection, Cell, Executed, Observed, Outcome, Parameter, Result, Status, Workaround
from trimton.probe.launches import Origin, SourceLine
from trimton.report.markup import Fence, element
from trimton_app.dashboard import browse
from trimton_store.github import comment
from trimton_store.leases import hold, requeue
from trimton_store.queues import Broker
from trimton_store.results import finish
from trimton_store.tables import State

FIXED = Bisection((Cell("3.6.0", Outcome.SAME), Cell("3.7.0", Outcome.PASSES)), first_fixed="3.7.0")
CRASH = replace(FAILURE, kind=Kind.SEGFAULT, pass_name="tritongpu-pipeline", message="Segmentation fault")
HTML = "<img src=x>"


def listed(visitor, path):
    return re.findall(r'class="lead">\s*<a href="/\w+/(\w+)"', visitor.get(path).raise_for_status().text)


def test_failures_are_searched_filtered_and_ordered(visit, store):
    add_finished(store, replace(RESULT, bisection=FIXED))
    add_finished(store, replace(RESULT, triton="3.1.0", size_after=70))
    add_finished(store, replace(RESULT, failure=CRASH, target="gfx942", size_after=60))
    visitor = visit()
    expected = {
        "": "21",
        "q=&kind=&pass=&triton=&target=&state=": "21",
        "order=frequent": "12",
        "order=smallest": "12",
        "q=SEGMENTATION+fault": "2",
        "q=%25": "",
        "kind=assertion": "1",
        "pass=tritongpu-pipeline": "2",
        "triton=3.1.0": "1",
        "target=gfx942": "2",
        "triton=3.1.0&target=gfx942": "",
        "state=fixed": "1",
        "state=unfixed": "2",
    }
    assert {query: "".join(listed(visitor, f"/?{query}")) for query in expected} == expected
    assert "Fixed in 3.7.0 2 cases 50 tokens" in visitor.text("/")
    assert "Clear the filters" in visitor.text("/?q=absent")


@ONE_DATABASE
def test_a_failure_is_found_by_any_release_that_it_fails_on(visit, store):
    cells = (Cell("3.1.0", Outcome.SAME), Cell("3.6.0", Outcome.SAME), Cell("3.9.0", Outcome.PASSES))
    add_finished(store, replace(RESULT, triton="3.1.0", bisection=Bisection(cells)))
    visitor = visit()
    assert [listed(visitor, f"/?triton={release}") for release in ("3.6.0", "3.9.0", "6.0")] == [["1"], [], []]
    assert "Fails on Any 3.6.0 3.1.0 Target" in visitor.text("/")


@ONE_DATABASE
def test_a_smaller_case_that_is_passed_over_is_named_with_the_reason(visit, store):
    add_finished(store)
    cancelled, visitor = store.submit(submission(), "ada").id, visit()
    assert "Another case" not in visitor.text("/failures/1")
    deliver(store, take(store), replace(RESULT, size_after=20), final=False)
    visitor.post(f"/cases/{cancelled}/cancel")
    assert "Another case is down to 20 tokens, but its job was cancelled." in visitor.text("/failures/1")


@ONE_DATABASE
def test_a_case_shows_its_origin_and_is_listed_under_its_library_and_owner(visit, store):
    lines = SourceLine("fla/ops/chunk.py", 41), SourceLine("train.py", 7, "loss = model(x)")
    origin = Origin(
        "chunk_fwd", lines[0], "fla-core", "0.4.1", lines[1], "test_a.py::test_fwd[64]", config={"BT": "64"}
    )
    origin = replace(origin, failing=SourceLine("fla/ops/chunk.py", 52, "tl.dot(a, b)"))
    ran = replace(FAILURE, kind=Kind.ILLEGAL_ACCESS, stage="run", blame=Blame.KERNEL)
    plain, theirs = (
        add_finished(store),
        add_finished(store, replace(RESULT, failure=ran, origin=origin, simulated=False)),
    )
    visitor = visit()
    text = visitor.text(f"/cases/{theirs}")
    assert "chunk_fwd at fla/ops/chunk.py:41 Fails atfla/ops/chunk.py:52tl.dot(a, b)" in text
    assert "Libraryfla-core 0.4.1 Launched fromtrain.py:7loss = model(x)" in text
    assert "Testtest_a.py::test_fwd[64]ConfigurationBT=64" in text
    assert "Run on a real GPU" in text and "Likely at faultThe kernel" in text
    text = visitor.text(f"/cases/{plain}")
    assert "Not executed" in text and "Where it came from" not in text and "More files" not in text
    for query, case, group in (("library=fla-core", theirs, "2"), ("owner=compiler", plain, "1")):
        assert (listed(visitor, f"/cases?{query}"), listed(visitor, f"/?{query}")) == ([case], [group])
        items = visitor.get(f"/repro?{query}", headers={"Authorization": f"Bearer {visitor.token}"}).json()["items"]
        assert [item["id"] for item in items] == [case]


@ONE_DATABASE
def test_any_file_and_any_block_of_the_report_is_shown(visit, store, monkeypatch):
    block = element("details", Fence("#0 mlir::coalesce", "text"), label="Stack")
    monkeypatch.setattr(comment, "report_blocks", lambda *_: [block])
    case = add_finished(store, replace(RESULT, artifacts={"test_regression.py": "def test_it(): ...\n"}))
    text = visit().text(f"/cases/{case}")
    assert "test_regression.py1 line Copy Download def test_it(): ..." in text and "Stack#0 mlir::coalesce" in text


@ONE_DATABASE
def test_a_broker_that_is_down_is_named_wherever_a_job_waits(store):
    with Redis() as redis:
        settings = store.settings.model_copy(update={"broker_url": SecretStr(redis.url)})
        visitor = Visit(replace(store, settings=settings, broker=Broker(settings)), "read")
        pages = ("/workers", f"/cases/{store.submit(submission(), 'ada').id}")
        assert not any("Redis is not answering" in visitor.text(page) for page in pages)
        redis.kill()
        assert all("Redis is not answering" in text and "repro.py" in text for text in map(visitor.text, pages))


@ONE_DATABASE
def test_pages_of_a_list_keep_its_filters(visit, store, monkeypatch):
    monkeypatch.setattr(browse, "PAGE", 2)
    cases = [add_finished(store, replace(RESULT, failure=replace(CRASH, essence=str(n)))) for n in range(3)]
    add_finished(store)
    visitor = visit()
    for path, last in (("/", "1"), ("/cases", cases[0])):
        following = re.search(r'rel="next" href="(.*?)"', visitor.get(f"{path}?kind=segfault").text)[1]
        assert listed(visitor, path + following.replace("&amp;", "&")) == [last]


@ONE_DATABASE
def test_cases_are_filtered_by_state_or_by_verdict(visit, store):
    minimized, fine = add_finished(store), add_finished(store, Result(Status.NOT_REPRODUCED, "Fine.", "3.6.0", "sm_90"))
    queued = store.submit(submission(), "ada").id
    found = [listed(visit(), f"/cases?state={state}") for state in ("done", "not_reproduced", "queued")]
    assert found == [[fine, minimized], [fine], [queued]]


@ONE_DATABASE
@pytest.mark.parametrize(
    ("result", "advice"),
    [
        (Result(Status.NOT_REPRODUCED, "", "3.6.0", "sm_90"), "Check that the release and the GPU"),
        (Result(Status.NEEDS_GPU, "", "3.6.0", "sm_90"), "Run trimton minimize on the machine where it fails"),
        (Result(Status.NEEDS_SCRIPT, "", None, None, failure=FAILURE), "Add the script"),
        (replace(RESULT, finished=False, seconds=600), "with a larger budget"),
        (replace(RESULT, finished=False, seconds=20), "The run left something untried"),
    ],
)
def test_a_verdict_short_of_a_minimum_says_what_to_do(visit, store, result, advice):
    visitor = visit()
    assert advice in visitor.text(f"/cases/{add_finished(store, result)}")
    assert all(visitor.get(path).is_success for path in ("/", "/cases"))


@ONE_DATABASE
def test_a_job_that_waits_or_failed_says_what_to_do(visit, store):
    visitor = visit()
    assert all("Submit a script" in visitor.text(path) for path in ("/", "/cases", "/workers"))
    page = f"/cases/{store.submit(submission(), 'ada').id}"
    assert "Next: Waiting for a CPU worker. None is connected." in visitor.text(page)
    lease = take(store)
    assert "repro.py Starting worker-a" in visitor.text("/workers")
    with store.database.write() as session:
        requeue(session, hold(session, lease), "gpu.sm_90", "Moved.")
    assert "once trimton-worker runs on a machine with such a GPU" in visitor.text(page)
    assert "GPU of target sm_90. None is connected. 1 waiting No worker" in visitor.text("/workers")
    lease = take(store, queues=["gpu.sm_90"])
    with store.database.write() as session:
        finish(session, hold(session, lease), State.FAILED, "No module named einops.")
    assert re.search("No module named einops. Next: .* edit and rerun", visitor.text(page))


@ONE_DATABASE
def test_the_bisection_reads_without_colour(visit, store):
    targets = (Cell("sm_80", Outcome.OTHER, "Another error"), Cell("gfx942", Outcome.UNAVAILABLE))
    bisection = replace(FIXED, targets=targets, parameters=(Parameter("num_warps", "4", "2"),))
    other = add_finished(store, name="other.py")
    case = add_finished(store, replace(RESULT, bisection=bisection, workarounds=(Workaround("Upgrade", True),)))
    text = visit().text(f"/cases/{case}")
    assert "3.6.0 ✕ fails 3.7.0 ✓ passes Targets sm_80 ≠ other error gfx942 \N{EN DASH} not run" in text
    assert "num_warps = 2 ✓ passes; was 4 What each cell rests on" in text
    assert "Upgrade ✓ Verified on the original" in text
    assert listed(visit(), f"/cases/{case}") == [other]


@ONE_DATABASE
@pytest.mark.parametrize(("outcome", "last_passing"), [(Outcome.OTHER, None), (Outcome.PASSES, "3.5.1")])
def test_a_release_is_the_first_broken_only_after_one_that_passes(visit, store, outcome, last_passing):
    cells = (Cell("3.5.1", outcome), Cell("3.6.0", Outcome.SAME))
    case = add_finished(store, replace(RESULT, bisection=Bisection(cells, (), "3.6.0", last_passing=last_passing)))
    assert ("A regression in 3.6.0" in visit().text(f"/cases/{case}")) == bool(last_passing)


@ONE_DATABASE
def test_an_untried_release_blurs_only_the_boundary_that_it_lies_in(visit, store):
    found = replace(FIXED, last_passing="3.4.0", first_broken="3.6.0", last_broken="3.6.0", untried=("3.5.1",))
    case = add_finished(store, replace(RESULT, bisection=found))
    page = visit().text(f"/cases/{case}")
    assert "Fixed in 3.7.0: upgrade. A regression between 3.4.0 and 3.6.0. Of 3.5.1 nothing is known." in page


@ONE_DATABASE
def test_a_retest_is_promised_only_of_a_failure_with_a_reproducer(visit, store):
    add_finished(store)
    add_finished(store, Result(Status.NEEDS_SCRIPT, "Add the script.", "3.6.0", "sm_90", failure=CRASH))
    visitor = visit()
    assert "It is retested" in visitor.text("/failures/1")
    assert "It has no reproducer, so it is not retested" in visitor.text("/failures/2")
    assert re.search("Latest known ?✕ Fails on 3.6.0", visitor.text("/failures/1"))


@ONE_DATABASE
def test_each_claim_says_how_it_was_run(visit, store):
    runs = tuple(
        Observed("minimized", "3.6.0", "sm_90", None, how, Outcome.PASSES, 0, 1)
        for how in (Executed.GPU, Executed.NONE)
    )
    cells = tuple(Cell(target, Outcome.PASSES, observations=(at,)) for at, target in enumerate(("sm_90", "sm_80")))
    remedy = Workaround("Upgrade", True, (0, 7))
    case = add_finished(
        store, replace(RESULT, bisection=Bisection((), cells), workarounds=(remedy,), observations=runs)
    )
    text = visit().text(f"/cases/{case}")
    assert "sm_90 passes (Run on a real GPU) sm_80 passes (Not executed)" in text
    assert "Upgrade (Run on a real GPU)" in text


@ONE_DATABASE
def test_a_misspelt_field_or_filter_is_refused(visit, store):
    visitor, case = visit(), add_finished(store)
    answers = {
        "triton": visitor.post("/submit", pasted="import triton\n", trition="3.6.0"),
        "issue": visitor.post(f"/cases/{case}/github", isue="https://github.com/a/b/issues/1"),
        "kind": visitor.get("/?knid=segfault"),
        "pass": visitor.get("/cases?passs=cse"),
    }
    for meant, answer in answers.items():
        assert (answer.status_code, f"Did you mean {meant}?" in words(answer)) == (422, True), meant
    assert listed(visitor, "/cases") == [case]


@ONE_DATABASE
def test_every_field_of_a_result_stays_text(visit, store):
    cells = (Cell(HTML, Outcome.OTHER, f'">{HTML}'),)
    failure = replace(FAILURE, stage=HTML, pass_name=HTML, message=f"</pre>{HTML}\n```\n{HTML}")
    result = replace(
        RESULT,
        summary=f"{HTML} `{HTML}`\n\n<details><summary>{HTML}</summary>\n\n![x](x)",
        target=HTML,
        failure=failure,
        other_failures=(failure,),
        artifacts=dict.fromkeys(("minimized.py", "original.py", "reproducer.mlir", HTML), f'"{HTML}" {HTML}'),
        origin=Origin(HTML, SourceLine(HTML, 1), HTML, HTML, SourceLine(HTML, 1, HTML), HTML, config={HTML: HTML}),
        control=HTML,
        bisection=Bisection(cells, cells, HTML, HTML, cells, (Parameter(HTML, HTML, HTML),)),
        workarounds=(Workaround(HTML, False),),
        notes=(HTML,),
    )
    case, visitor = (
        add_finished(store, result, name=f"{HTML}.py", hints=Hints(environment=HTML), tags={"commit": HTML}),
        visit(),
    )
    for path in (
        "/",
        f"/?q={HTML}&pass={HTML}&tag=a={HTML}",
        "/cases",
        "/failures/1",
        f"/cases/{case}",
        f"/submit?like={case}",
    ):
        page = visitor.get(path)
        assert page.text.count("<img") == 1 and "&lt;img" in page.text, path  # the logo
        assert "default-src 'none'" in page.headers["content-security-policy"]


@ONE_DATABASE
def test_files_download_singly_and_together(visit, store):
    case, visitor = add_finished(store), visit()
    single = visitor.get(f"/cases/{case}/files/minimized.py")
    assert (single.text, single.headers["content-disposition"][:10]) == ("import triton\n", "attachment")
    archive = zipfile.ZipFile(io.BytesIO(visitor.get(f"/cases/{case}/files.zip").content))
    assert archive.read(f"trimton-{case}/minimized.py") == single.content
    assert len(archive.namelist()) == 4


@ONE_DATABASE
def test_cancel_rerun_and_delete(visit, store):
    visitor = visit()
    case = store.submit(submission(github_issue="https://github.com/a/b/issues/1", budget=7), "ada").id
    deliver(store, take(store), final=False)
    assert "the best that it had found" in words(visitor.post(f"/cases/{case}/cancel"))
    again = visitor.post(f"/cases/{case}/rerun").url.path.rpartition("/")[2]
    assert [column(store, again, name) for name in ("state", "budget", "github_issue")] == ["queued", 7, None]
    visitor.post(f"/cases/{case}/delete")
    assert listed(visitor, "/cases") == [again]


@ONE_DATABASE
def test_a_wrong_address_gets_a_page_that_names_the_cause(visit):
    visitor = visit()
    causes = {
        "/cases/%00": (404, "no case with this id"),
        "/failures/7": (404, "no failure with this number"),
        f"/failures/{2**70}": (422, "Number:"),
        "/cases?state=asleep": (422, "State:"),
        "/nowhere": (404, "no page at this address"),
    }
    for path, (status, cause) in causes.items():
        answer = visitor.get(path)
        assert (answer.status_code, cause in words(answer), "Sign out" in answer.text) == (status, True, True), path
    assert visitor.get("/nowhere", headers={"Accept": "*/*"}).json() == {"detail": "Not Found"}
