"""When a case's comment is written, and what it says."""

import threading
from dataclasses import replace

import pytest

from tests.github.events import issue_url
from tests.github.rendered import Rendered
from tests.stored import RESULT, deliver
from trimton.model.errors import BadInput
from trimton.model.result import Status
from trimton_store import repros
from trimton_store.github.issues import Issue, refusal
from trimton_store.leases import hold
from trimton_store.results import finish
from trimton_store.settings import Settings
from trimton_store.tables import State
from trimton_store.tokens import ADMIN, READER, create_token


def test_one_comment_is_posted_after_reduction_and_edited_as_news_arrives(bot, github):
    lease = bot.start_job()
    bot.advance(lease, "reduce")
    assert not github.calls
    bot.advance(lease, "bisect", "first = 1\n")
    assert bot.posted_script() == "first = 1\n"
    assert "still running" in github.bot_comments(1)[0]

    bot.advance(lease, "bisect", "second = 2\n")
    bot.advance(lease, "bisect", "third = 3\n")
    assert bot.posted_script() == "first = 1\n"
    bot.wait(15)
    assert bot.posted_script() == "third = 3\n"

    bot.advance(lease, "bisect", "last = 4\n", final=True)
    assert bot.posted_script() == "last = 4\n"
    assert "still running" not in github.bot_comments(1)[0]
    assert (github.count("POST"), github.count("PATCH")) == (1, 2)
    status = bot.status(lease.repro_id)
    assert (status.state, status.comment_url) == ("posted", f"{issue_url()}#issuecomment-{2**33}")


def test_a_result_that_arrives_during_a_write_is_not_lost(bot, github):
    lease = bot.start_job()
    last = replace(RESULT, artifacts={"minimized.py": "last = 4\n"})
    github.faults["POST"].append(lambda proceed: deliver(bot.store, lease, last) or proceed())
    bot.advance(lease, "bisect")
    assert bot.posted_script() == "last = 4\n"


def test_a_job_that_starts_over_does_not_post_its_longer_script(bot, github):
    lease = bot.start_job()
    bot.advance(lease, "bisect", "small = 1\n")
    bot.advance(lease, "bisect", "small = 2\n")
    bot.advance(lease, "reduce", "long = 1\n")
    bot.wait(15)
    assert bot.posted_script() == "small = 1\n"


def test_unchanged_text_is_not_sent_again(bot, github):
    lease = bot.start_job()
    bot.advance(lease, "bisect")
    bot.advance(lease, "bisect")
    bot.wait(15)
    assert (github.count("POST"), github.count("PATCH")) == (1, 0)
    assert bot.status(lease.repro_id).state == "posted"


def test_a_job_that_waits_for_a_gpu_says_so(bot, github):
    deliver(bot.store, bot.start_job(), replace(RESULT, status=Status.NEEDS_GPU), final=False)
    bot.work()
    assert "when a GPU is free" in github.bot_comments(1)[0]


def test_a_result_that_is_rolled_back_leaves_no_delivery(bot, github):
    lease = bot.start_job()
    with pytest.raises(ZeroDivisionError), bot.store.database.write() as session:
        finish(session, hold(session, lease), State.DONE)
        raise ZeroDivisionError
    bot.work()
    assert not github.calls


def test_several_workers_post_each_comment_once(bot, github):
    for issue in range(1, 9):
        bot.add_case(issue=issue)
    workers = [threading.Thread(target=bot.work) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [len(github.bot_comments(issue)) for issue in range(1, 9)] == [1] * 8


def test_a_failed_upload_is_posted_only_on_request(bot, github):
    lease = bot.start_job()
    bot.fail(lease)
    assert not github.calls
    assert bot.status(lease.repro_id).can_retry
    bot.post(lease.repro_id)
    assert Rendered(github.bot_comments(1)[0]).blocks("text") == ["No module named 'flash'\n"]


def test_a_comment_does_not_go_on_saying_that_a_cancelled_job_runs(bot, github):
    lease = bot.start_job()
    bot.advance(lease, "bisect")
    with bot.store.database.write() as session:
        repros.cancel(session, lease.repro_id)
    bot.work()
    [comment] = github.bot_comments(1)
    assert "cancelled" in comment and "still running" not in comment


def test_an_erased_case_is_not_posted(bot, github):
    repro_id = bot.add_case()
    with bot.store.database.write() as session:
        repros.erase(session, repro_id)
    bot.work()
    assert not github.calls


def test_a_repository_off_the_list_is_not_posted_to(bot, github):
    repro_id = bot.add_case()
    bot.configure(github_repos="acme/kernels-2,acme/kernel")
    bot.work()
    assert "acme/kernels is not in TRIMTON_GITHUB_REPOS" in bot.status(repro_id).message
    with pytest.raises(BadInput, match="TRIMTON_GITHUB_REPOS"):
        bot.post(repro_id)
    assert not github.calls


@pytest.mark.parametrize(
    ("api", "site", "allowed"),
    [
        ("https://api.github.com", "https://www.GitHub.com", True),
        ("https://api.github.com", "https://git.example.org", False),
        ("https://git.example.org/api/v3", "https://git.example.org", True),
        ("https://git.example.org/api/v3", "https://github.com", False),
    ],
)
def test_the_issue_must_be_on_the_configured_github(api, site, allowed):
    """Only names are compared. Nothing is requested."""
    settings = Settings(github_api_url=api, github_repos="acme/kernels")
    assert (refusal(settings, Issue.at(f"{site}/Acme/Kernels/pull/3#issuecomment-1")) is None) == allowed


def test_the_api_previews_a_case_and_posts_it_once_asked(bot, github):
    bot.configure(public_url="https://trimton.example.org/")
    repro_id = bot.add_case(issue=None)
    bot.work()
    client, route = bot.client, f"/repro/{repro_id}/github"
    with bot.store.database.write() as session:
        reader, writer = create_token(session, "viewer", READER), create_token(session, "root", ADMIN)
    assert client.get(route).status_code == 401
    client.headers["Authorization"] = f"Bearer {reader}"
    shown = client.get(route).json()
    assert shown["delivery"] is None and not github.calls
    assert client.post(route, params={"issue": issue_url()}).status_code == 403

    client.headers["Authorization"] = f"Bearer {writer}"
    assert client.post(route).status_code == client.post(route, params={"issue": "acme#1"}).status_code == 422
    assert client.post(route, params={"issue": issue_url()}).json()["delivery"]["state"] == "pending"
    bot.work()
    [comment] = github.bot_comments(1)
    assert comment.endswith(f"-->\n\n{shown['preview']}")
    assert f"https://trimton.example.org/cases/{repro_id}" in Rendered(comment).links
    assert "has one comment" in client.post(route, params={"issue": issue_url(2)}).json()["detail"]
