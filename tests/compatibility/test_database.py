"""Each case that release 0.1.0 stored is shown as it was recorded."""

import json

import pytest
from sqlalchemy import text

from tests.dashboard.visits import Visit
from tests.filled import RELEASE, fill_as_revision_0004, lost_from
from tests.stored import add_finished, column
from trimton.report.document import ResultDocument
from trimton_store.migrate import migrate
from trimton_store.repros import erase

DATABASE = RELEASE / "database.jsonl"
ENDINGS = {
    "assertion.py": ("done", "minimized"),
    "range.py": ("done", "minimized"),
    "compiles.py": ("done", "needs_gpu"),
    "idle.py": ("done", "not_reproduced"),
    "crash.log": ("done", "needs_script"),
    "lacking.py": ("failed", None),
    "endless.py": ("cancelled", None),
}


@pytest.fixture
def rows(store):
    before = fill_as_revision_0004(store.database, DATABASE)
    migrate(store.database)
    return before


@pytest.fixture
def visitor(store, rows):
    return Visit(store, "read")


def api(visitor, path):
    return visitor.get(path, headers={"Authorization": f"Bearer {visitor.token}"}).raise_for_status()


def test_the_api_gives_each_result_file_and_comment(rows, visitor):
    listed = api(visitor, "/repro").json()["items"]
    assert {case["name"]: (case["state"], case["status"]) for case in listed} == ENDINGS
    comments = json.loads((RELEASE / "comments.json").read_text())
    for repro in rows["repros"]:
        path = f"/repro/{repro['id']}"
        files = {row["name"]: row["content"] for row in rows["artifacts"] if row["repro_id"] == repro["id"]}
        case = api(visitor, path).json()
        assert case["result"] == repro["result"] == json.loads(files.get("result.json", "null"))
        assert {name: api(visitor, f"{path}/files/{name}").text for name in case["files"]} == files
        assert lost_from(comments[repro["name"]], api(visitor, f"{path}/github").json()["preview"]) == []


def test_the_dashboard_shows_each_case_and_failure(rows, visitor):
    pages = {repro["name"]: visitor.text(f"/cases/{repro['id']}") for repro in rows["repros"]}
    assert all(name in visitor.text("/cases") for name in ENDINGS)
    for repro in rows["repros"]:
        assert (repro["summary"] or "")[:20] in pages[repro["name"]]
    for words in ("Minimized kernel", "3.6.0 ✕ fails", "✓ passes", "3.9.0: upgrade", "MLIR reproducer", "The compiler"):
        assert words in pages["assertion.py"]
    assert "nowhere" in pages["lacking.py"] and "Cancelled before" in pages["endless.py"]
    assert len(rows["failure_groups"]) == 3
    for group in rows["failure_groups"]:
        assert group["signature"] in visitor.text(f"/failures/{group['id']}")
        assert f'href="/failures/{group["id"]}"' in visitor.get("/").text


def test_old_cases_are_found_by_the_new_search_and_filters(rows, visitor):
    def names(query):
        return {case["name"] for case in api(visitor, f"/repro?{query}").json()["items"]}

    assert (names("q=nowhere"), names("q=frontend+error")) == ({"lacking.py"}, {"range.py"})
    assert names("owner=compiler") == {"assertion.py"}
    assert visitor.get("/?triton=3.6.0").text.count('href="/failures/') == len(rows["failure_groups"])


def test_an_old_failures_number_is_not_given_to_a_new_one(store, rows):
    newest = max(group["id"] for group in rows["failure_groups"])
    with store.database.write() as session:
        erase(session, next(repro["id"] for repro in rows["repros"] if repro["group_id"] == newest))
    assert column(store, add_finished(store), "group_id") > newest


def test_a_new_case_joins_the_group_of_an_old_one(store, rows):
    [old] = (repro for repro in rows["repros"] if repro["name"] == "assertion.py")
    new = add_finished(store, ResultDocument.read(old["result"]).to_result({}))
    assert column(store, new, "group_id") == old["group_id"]


def test_an_old_result_is_held_to_what_it_showed(store):
    """Release 0.1.0 called a release the first broken where the one before it failed in another way."""
    [old] = (each for each in fill_as_revision_0004(store.database, DATABASE)["repros"] if each["name"] == "range.py")
    cells = [{"value": "3.5.1", "outcome": "other"}, {"value": "3.6.0", "outcome": "same"}]
    result = old["result"] | {
        "bisection": old["result"]["bisection"] | {"releases": cells, "first_broken": "3.6.0"},
        "confirmation": {"same": 2, "runs": 2, "control": "3.9.0 sm_90"},
    }
    with store.database.write() as session:
        change = text("UPDATE repros SET result = :result, first_broken = '3.6.0' WHERE id = :id")
        session.execute(change, {"result": json.dumps(result), "id": old["id"]})
    migrate(store.database)
    page = Visit(store, "read").text(f"/cases/{old['id']}")
    assert "3.5.1 ≠ other error 3.6.0 ✕ fails 3.9.0 ✓ passes" in page and "Fixed in 3.9.0" in page
    assert "A regression" not in page and "Not tried" not in page
