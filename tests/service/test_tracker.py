"""Tags, filters, scopes and the audit trail, over the API."""

import io
import json
import re
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlalchemy import update

from tests.dashboard.visits import ONE_DATABASE
from tests.stored import FAILURE, RESULT, add_finished, column, deliver, submission, take
from trimton.model.case import Hints
from trimton.model.result import Bisection, Cell, Outcome
from trimton_app.auth.commands import token
from trimton_app.repros.intake import earlier_submission
from trimton_store import filters
from trimton_store.leases import hold, requeue
from trimton_store.submissions import QueueFull
from trimton_store.tables import Repro, Scope, Token
from trimton_store.tokens import ADMIN, create_token, find_token

OTHER = replace(
    RESULT, failure=replace(FAILURE, essence="b < c"), bisection=Bisection(first_broken="3.3.0", last_passing="3.2.0")
)
SHA = "1a2b3c4d" * 5
CI = {
    "triton": "3.6.0",
    "gpu": "H100",
    "torch": "2.8.0+cu128",
    "cuda": "12.8",
    "driver": "570.86.15",
    "Commit": SHA,
    "branch": "main",
    "run": "https://ci.example/runs/7?a=b",
    "labels": ["nightly", "team=kernels"],
    "runner": {"cores": 8},
    "api_key": "q8Zx2Lm9Vt4Rb7Nk1Wc5",
}


def upload(client, headers=None, **fields):
    return client.post("/repro", files={"script": ("repro.py", submission().content)}, data=fields, headers=headers)


def bearer(store, name, *scopes):
    with store.database.write() as session:
        return {"Authorization": f"Bearer {create_token(session, name, scopes)}"}


def found(client, path):
    return [each["id"] for each in client.get(path).raise_for_status().json()["items"]]


@ONE_DATABASE
def test_an_environment_in_json_gives_versions_and_tags(client):
    answer = upload(client, environment=json.dumps(CI), tags=["branch=fix/norm", "python=3.12.1\r\nsmoke"])
    case = client.get(answer.json()["url"]).json()
    assert "q8Zx2Lm9" not in case["tags"].pop("api_key")
    expected = {"commit": SHA, "branch": "fix/norm", "run": CI["run"], "team": "kernels", "runner.cores": "8"}
    assert case["tags"] == expected | {"nightly": "", "smoke": ""}
    versions = [case["environment"][name] for name in ("torch", "python", "cuda", "rocm", "driver")]
    assert versions == ["2.8.0+cu128", "3.12.1", "12.8", None, "570.86.15"]
    for tags in (["a=1", "a=2"], ["=1"], ["a=" + "x" * 501], [f"t{number}" for number in range(51)]):
        assert upload(client, tags=tags).status_code == 422


@pytest.mark.parametrize("few", [0, 200], ids=["as if common", "as if rare"])
def test_cases_and_failures_are_filtered_alike(client, store, monkeypatch, few):
    monkeypatch.setattr(filters, "FEW", few)
    old = add_finished(store, tags={"commit": "f" * 40, "branch": "main", "torch": "2.10.0"})
    tagged = add_finished(store, hints=Hints(environment=json.dumps(CI)))
    other = add_finished(store, OTHER, tags={"branch": "dev", "nightly": "", "torch": "2.1.0"})
    with store.database.write() as session:
        session.execute(update(Repro).filter_by(id=old).values(created_at=datetime(2020, 5, 1, 23, tzinfo=UTC)))
        session.execute(update(Repro).filter_by(id=other).values(submitter="bob"))
    add_finished(store, replace(RESULT, failure=None))
    deliver_again = add_finished(store)  # which brings its failure's dates up to date
    client.delete(f"/repro/{deliver_again}", headers=bearer(store, "root", Scope.ADMIN))
    for query, cases in {
        f"tag=commit={SHA}": [tagged],
        f"tag=commit:{SHA[:7]}": [tagged],
        "tag=branch=main": [tagged, old],
        "tag=nightly": [other, tagged],
        "tag=nightly&tag=branch=main": [tagged],
        f"tag=nightly&tag=commit={'f' * 40}": [],
        "tag=nightly&torch=2.10": [],
        "torch=2.1": [other],
        "torch=2": [other, tagged, old],
        "torch=2.8.0+cu128&cuda=12": [tagged],
        "submitter=bob": [other],
        "first_broken=3.3": [other],
        "q=team=kernels 570.86": [tagged],
        "since=2020-05-01&until=2020-05-01": [old],
        "until=2020-05-02T00:30:00+02:00": [],
        "since=2999-01-01": [],
    }.items():
        assert found(client, f"/repro?{query}") == cases, query
        assert set(found(client, f"/failure?{query}")) == {column(store, each, "group_id") for each in cases}, query
    assert found(client, "/failure/1/occurrences?tag=nightly") == [tagged]
    page = client.get("/repro?tag=branch&limit=2").json()
    assert found(client, f"/repro?tag=branch&before={page['next']}") == [old]
    failure = client.get("/failure/1").json()
    assert (failure["first"]["id"], failure["last"]["tags"]["commit"]) == (old, SHA)
    assert [day["count"] for day in failure["days"]] == [0] * 29 + [1]


@ONE_DATABASE
def test_an_unknown_filter_or_value_is_refused(client):
    wrong = "sinse=2030-01-01 since=yesterday since=2030 since=2030-02-30 since=2030-01-02&until=2030-01-01 kind=crash"
    for query in f"{wrong} status=closed target=sm_1 triton=latest first_broken=x torch=new tag==1 owner=me".split():
        assert [client.get(f"{path}?{query}").status_code for path in ("/repro", "/failure")] == [422, 422], query


@ONE_DATABASE
def test_each_scope_opens_only_its_own_routes(client, store):
    theirs = add_finished(store)
    may = {}
    for scope in Scope:
        headers = bearer(store, scope, scope)
        requests = {
            "list": ("GET", "/failure", None),
            "read": ("GET", f"/repro/{theirs}/files.zip", None),
            "triage": ("PATCH", "/failure/1", {"assignee": scope}),
            "rerun": ("POST", f"/repro/{theirs}/rerun", None),
            "audit": ("GET", "/audit", None),
        }
        answers = {name: client.request(*each[:2], json=each[2], headers=headers) for name, each in requests.items()}
        if (own := upload(client, headers)).is_success:
            answers["own"] = client.get(f"{own.json()['url']}/log", headers=headers)
        assert {each.status_code for each in answers.values()} <= {200, 202, 403}
        may[scope] = " ".join(name for name, each in answers.items() if each.is_success)
    assert may == {
        "read": "list read",
        "submit": "own",
        "triage": "list read triage",
        "admin": "list read triage rerun audit own",
    }


@ONE_DATABASE
def test_a_token_ends_at_its_expiry(client, store, monkeypatch):
    monkeypatch.setenv("TRIMTON_HOME", str(store.settings.home))
    secret = CliRunner().invoke(token, ["create", "ci", "--scope", "submit,triage", "--expires", "2d"]).output.strip()
    headers = {"Authorization": f"Bearer {secret}"}
    assert client.get("/worker", headers=headers).json() == {"workers": [], "queues": []}
    with store.database.write() as session:
        made = find_token(session, secret)
        assert (made.scopes, (made.expires_at - made.created_at + timedelta(hours=1)).days) == (
            ["read", "submit", "triage"],
            2,
        )
        session.execute(update(Token).values(expires_at=datetime.now(UTC)))
    assert client.get("/worker", headers=headers).status_code == 401
    for wrong in (["--scope", "write"], ["--expires", "2020-01-01"], ["--expires", "soon"]):
        assert CliRunner().invoke(token, ["create", "other", *wrong]).exit_code


@ONE_DATABASE
def test_who_erased_a_case_is_kept_and_nothing_of_the_case(client, store):
    case, admin = add_finished(store, name="private.py"), bearer(store, "root", *ADMIN)
    names = zipfile.ZipFile(io.BytesIO(client.get(f"/repro/{case}/files.zip").content)).namelist()
    assert f"trimton-{case}/minimized.py" in names
    client.delete(f"/repro/{case}", headers=admin)
    [event] = (answer := client.get(f"/audit?case={case}", headers=admin)).json()["items"]
    assert (event["actor"], event["action"], event["failure"]) == ("root", "erase", 1)
    assert "private" not in answer.text and client.get("/failure/1").status_code == 404


def test_a_burst_does_not_hold_up_others(store):
    burst = [store.submit(submission(), "ci").id for _ in range(4)]
    deliver(store, take(store))
    ada, bob, again = (store.submit(submission(), name).id for name in ("ada", "bob", "ada"))
    order = []
    while lease := take(store):
        order.append(lease.repro_id)
        deliver(store, lease)
    assert order == [ada, bob, burst[1], again, *burst[2:]]


@ONE_DATABASE
def test_jobs_that_wait_for_a_gpu_leave_the_quota_free(store):
    store = replace(store, settings=store.settings.model_copy(update={"max_queued": 1}))
    for _ in range(2):
        store.submit(submission(), "ci")
        with pytest.raises(QueueFull):
            store.submit(submission(), "ci")
        lease = take(store)
        with store.database.write() as session:
            requeue(session, hold(session, lease), "gpu.sm_90", "")


@ONE_DATABASE
def test_openapi_types_every_field_of_a_result(client, store):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    result = replace(OTHER, bisection=Bisection((Cell("3.9.0", Outcome.PASSES),)))

    def check(value, schema):
        for option in schema.get("anyOf", [schema]):
            option = schemas[option["$ref"].rpartition("/")[2]] if "$ref" in option else option
            assert "type" in option
            if isinstance(value, dict) and "properties" in option:
                for name in value:
                    check(value[name], option["properties"][name])
            elif isinstance(value, list) and "items" in option:
                for each in value:
                    check(each, option["items"])

    check(client.get(f"/repro/{add_finished(store, result)}").json(), schemas["Detail"])
    page = (
        (Path(__file__).parents[2] / "docs/results.md").read_text().partition("## result.json")[2].partition("\n## ")[0]
    )
    documented = {
        name for row in re.findall(r"^\| (`.*?) \|", page, re.M) for name in re.findall(r"[a-z_]+(?=[`.])", row)
    }
    assert len(documented) > 15
    assert documented <= {name for schema in schemas.values() for name in schema.get("properties", ())}


@ONE_DATABASE
def test_a_label_that_is_named_like_a_version_is_a_tag(client):
    upload(client, tags=["cuda=12.8"])
    case = upload(client, environment="ROCm 6.2", tags=["rocm", "torch=nightly"]).json()
    shown = client.get(case["url"]).json()
    assert (shown["tags"], shown["environment"]["rocm"]) == ({"rocm": "", "torch": "nightly"}, "6.2")
    for query in ("tag=rocm", "tag=torch=nightly", "tag=rocm=6.2"):
        assert found(client, f"/repro?{query}") == [case["id"]], query


@ONE_DATABASE
def test_a_rerun_has_what_was_sent_but_for_the_repository(client, store):
    environment = json.dumps({"commit": SHA, "python": "3.12.1", "repository": "acme/public"})
    case = upload(client, environment=environment, tags=["torch=2.7.1", "branch=main"]).json()
    again = client.get(client.post(f"{case['url']}/rerun").json()["url"]).json()
    assert [again["environment"][name] for name in ("torch", "python")] == ["2.7.1", "3.12.1"]
    assert again["tags"] == {"commit": SHA, "branch": "main", "repository": ""}
    # What the text gave would overrule a new text in Edit and rerun.
    assert earlier_submission(store, case["id"]).tags == {"torch": "2.7.1", "branch": "main"}
