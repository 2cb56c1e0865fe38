"""A team's CI feeds a fleet: Postgres, Redis, Celery, the real compiler and the real command."""

import json

import httpx
import pytest
from click.testing import CliRunner

from tests.apps import serving
from tests.github.events import github_settings, issue_url
from tests.github.fake import REPOSITORY
from tests.github.rendered import Rendered
from tests.servers import TOKEN, Redis, Worker, wait_for
from trimton.cli import main
from trimton_store.tokens import adopt_first_token
from trimton_worker.site import cores

COMMITS = [digit * 40 for digit in "1234"]
# Nearly minimal, since every trial costs time.
SCRIPT = """\
import triton
import triton.language as tl


@triton.jit
def fill():
    tl.arange(0, 3) + 1


fill[(1,)]()
"""


@pytest.fixture
def api(bot):
    with Redis() as broker:
        bot.configure(broker_url=broker.url)
        with bot.store.database.write() as session:
            adopt_first_token(session, TOKEN)
        shared = {"database_url": bot.store.settings.database_url.get_secret_value(), "broker_url": broker.url}
        with (
            serving(bot.store) as url,
            # A job with one core starts one compiler.
            Worker(slots=cores(), unconfined=1, releases="3.6.0", **shared, **github_settings(bot.github)),
            httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as client,
        ):
            yield client


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_one_failure_from_three_commits_is_reduced_and_posted_once_and_regresses_once_resolved(
    github, api, tmp_path, monkeypatch
):
    (tmp_path / "repro.py").write_text(SCRIPT)
    monkeypatch.chdir(tmp_path)

    def ci_job(commit):
        job = {"ACTIONS": "true", "SHA": commit, "REF_NAME": "main", "HEAD_REF": "", "RUN_ID": commit[0]}
        job |= {"SERVER_URL": "https://github.com", "REPOSITORY": REPOSITORY, "RUN_ATTEMPT": "1"}
        variables = {f"GITHUB_{name}": value for name, value in job.items()}
        variables |= {"TRIMTON_SERVER": str(api.base_url), "TRIMTON_TOKEN": TOKEN}
        options = ["--triton", "3.6.0", "--gpu", "H100", "--no-bisect", "--no-mlir"]
        options += ["--json", "--github-issue", issue_url()]
        run = CliRunner().invoke(main, ["submit", "repro.py", *options], env=variables, catch_exceptions=False)
        assert run.exit_code == 0, run.stderr
        case = json.loads(run.stdout)
        wait_for(lambda: get(f"/repro/{case['id']}/github")["delivery"]["state"] == "posted")
        return case

    def get(path, **query):
        return api.get(path, params=query).raise_for_status().json()

    first, *later = cases = [ci_job(commit) for commit in COMMITS[:3]]
    assert [case["novelty"] for case in cases] == ["new", "known", "known"]
    assert [case["reused_from"] for case in cases] == [None, first["id"], first["id"]]
    assert first["progress"]["trials"] > 2 >= max(case["progress"]["trials"] for case in later)

    [comment] = github.bot_comments(1)
    assert "Reported here 3 times" in comment and "tl.arange" in Rendered(comment).blocks("python")[0]

    failure = f"/failure/{first['group']}"
    assert [each["count"] for each in get("/failure")["items"]] == [3]
    for commit, case in zip(COMMITS, cases, strict=False):
        found = get(f"{failure}/occurrences", tag=f"commit={commit}")["items"]
        assert [each["id"] for each in found] == [case["id"]]
        assert case["tags"]["run"] == f"https://github.com/{REPOSITORY}/actions/runs/{commit[0]}"

    api.patch(failure, json={"status": "resolved"}).raise_for_status()
    assert (ci_job(COMMITS[3])["novelty"], get(failure)["status"]) == ("regressed", "open")
    [comment] = github.bot_comments(1)
    assert "has come back" in comment and github.count("POST") == 1
