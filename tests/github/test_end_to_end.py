"""From an issue to a comment, through real servers, real workers and the real compiler."""

import os
import shutil
import tempfile
import threading
from pathlib import Path

import pytest

from tests.github.events import comment_event, github_settings, issue_text, send
from tests.github.fake import APP_ID, Answer, after_the_write, error
from tests.github.rendered import Rendered
from tests.scripts import ASSERTS_IN_A_PASS
from tests.servers import PATIENCE, Api, Worker, fleet_settings, wait_for
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.runner.runner import Runner
from trimton.toolchains.cache import cache_folder
from trimton.toolchains.provision import provide


@pytest.fixture(scope="module", autouse=True)
def _only_one_release():
    """`/minimize` always bisects, and would otherwise fetch every release that there is."""
    with provide("3.6.0") as toolchain, tempfile.TemporaryDirectory(dir=cache_folder()) as cache:
        Path(cache).chmod(0o755)
        for entry in filter(None, [toolchain.triton, *toolchain.packages]):
            shutil.copytree(entry, Path(cache, "entries", entry.name), copy_function=os.link)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TRIMTON_CACHE", cache)
            patch.setenv("PIP_NO_INDEX", "1")
            yield


def answered_case(api):
    """The only case, once its final comment is posted."""
    [listed] = wait_for(lambda: api.client.get("/repro").json()["items"])
    case = api.finished(listed["id"])
    wait_for(lambda: api.client.get(f"/repro/{case['id']}/github").json()["delivery"]["state"] == "posted")
    assert len(api.client.get("/repro").json()["items"]) == 1
    return case


def assert_one_comment_whose_script_fails(github, case):
    [comment] = github.comments.values()
    assert comment["issue"] == 1 and "still running" not in comment["body"]
    assert "| Target | sm_75 |" in comment["body"]
    script, regression_test = Rendered(comment["body"]).blocks("python")
    assert "def test_" in regression_test
    assert "unused" not in script and "doubled" not in script
    with Runner("3.6.0", (), Options(jobs=1)) as runner:
        failure = runner.run(Trial.of_script(script, TARGETS["sm_90"])).failure
    assert failure and failure.signature == case["result"]["failure"]["signature"]


def test_the_embedded_worker_answers_once_through_a_rate_limit_a_redirect_a_502_and_a_redelivery(github):
    github.name = "acme/other"
    github.faults["GET"].append(error(403, "API rate limit exceeded", retry_after=1))
    # The limit, the redirect, and then the write at the new location.
    github.faults["POST"].extend(
        [error(429, "Slow down", retry_after=2), lambda go: go(), after_the_write(Answer(502))]
    )
    with Api(unconfined=1, **github_settings(github)) as api:
        assert send(api.client, comment_event(issue=2), secret="another").status_code == 401
        assert send(api.client, comment_event(issue=3, repository="stranger/kernels")).status_code == 200
        assert send(api.client, comment_event(issue=4, user="reporter")).status_code == 202
        event = comment_event(text=issue_text(ASSERTS_IN_A_PASS))
        assert [send(api.client, event, delivery="one").status_code for _ in range(2)] == [202, 200]
        case = answered_case(api)
        assert send(api.client, event, delivery="one").status_code == 200
    assert (case["state"], case["error"], case["result"]["failure"]["kind"]) == ("done", None, "assertion")
    limited, redirected, written = [call for call in github.calls if call.method == "POST" and not call.is_reaction]
    assert redirected.at - limited.at >= 2 and written.path.startswith("/repositories/")
    assert_one_comment_whose_script_fails(github, case)


def test_an_app_answers_once_though_its_celery_worker_is_killed_during_the_write(github, postgres, app_key):
    written, killed = threading.Event(), threading.Event()

    def stall_after_the_comment(proceed):
        answer = proceed()
        if not github.comments:  # It has only minted a token.
            github.faults["POST"].append(stall_after_the_comment)
            return answer
        written.set()
        killed.wait(PATIENCE)
        return None

    github.faults["POST"].append(stall_after_the_comment)
    credentials = {"github_token": None, "github_app_id": APP_ID, "github_app_key": app_key}
    with fleet_settings(postgres) as fleet:
        shared = fleet | github_settings(github) | {"lease_seconds": 4, "unconfined": 1}
        with Api(**shared | {"github_token": None}) as api, Worker(**shared | credentials) as worker:
            # The job is the quickest that a command can start. The test above follows a whole reduction.
            event = comment_event("/minimize 3.6.0 H100", issue_text("import triton\nimport nowhere\n", machine=""))
            assert send(api.client, event).status_code == 202
            assert written.wait(PATIENCE), worker.log
            worker.kill()
            killed.set()
            worker.start()
            case = answered_case(api)
    [comment] = github.comments.values()
    assert (github.count("POST"), comment["issue"], comment["login"]) == (1, 1, "trimton-app[bot]")
    assert "nowhere" in case["error"] and Rendered(comment["body"]).blocks("text") == [f"{case['error']}\n"]
