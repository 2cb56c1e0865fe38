"""What is said of a comment that is not there yet, and what a person can do about it."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.dashboard.visits import Visit, words
from tests.github.bodies import body, models
from tests.github.events import issue_url
from tests.github.fake import Answer, after_the_write, error
from trimton_store.github import sending
from trimton_store.workers import announce
from trimton_worker.site import Site

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def connect_worker(bot):
    with bot.store.database.write() as session:
        announce(session, Site(bot.store.settings, (), 1, confined=True).row(), 600)


def seconds_to(moment):
    return (moment - datetime.now(UTC)) / timedelta(seconds=1)


def test_each_wait_has_its_own_reason(bot, github):
    first, second = bot.add_case(), bot.add_case(issue=2)
    assert "has GitHub credentials. None is connected" in bot.status(first).message
    connect_worker(bot)
    assert "about to send" in bot.status(first).message
    meanwhile, limit = [], error(429, "Slow down", retry_after=900)
    github.faults["POST"].append(lambda _: meanwhile.append(bot.status(first).message) or limit)
    bot.work()
    assert meanwhile == ["A worker is sending it, and waits for GitHub's answer."]
    bot.post(first)
    for status in map(bot.status, (first, second)):
        assert status.message == "GitHub's rate limit was reached." and 600 < seconds_to(status.retry_at) <= 900
    page = Visit(bot.store, "read").text(f"/cases/{second}")
    assert f"rate limit was reached. The next try is at {status.retry_at:%H:%M:%S} UTC" in page


def test_a_try_on_another_day_names_the_day(bot, github):
    case = bot.add_case()
    github.faults["POST"].append(error(429, "Slow down", retry_after=86_400))
    bot.work()
    assert f"{bot.status(case).retry_at:%H:%M:%S UTC on %Y-%m-%d}." in Visit(bot.store, "read").text(f"/cases/{case}")


def test_a_write_that_waits_its_turn_says_when(bot):
    case = bot.add_case()
    connect_worker(bot)
    with bot.store.database.write() as session:
        for _ in range(2 * sending.BURST):
            sending.book_write(session)
    assert "spaced out" in bot.status(case).message and seconds_to(bot.status(case).retry_at) > 60


@pytest.mark.parametrize("refusal", [Answer(503), error(422, "Validation Failed")], ids=["503", "422"])
def test_a_post_that_did_not_arrive_can_be_led_to_another_issue(bot, github, refusal):
    github.faults["POST"].append(refusal)
    case, visitor = bot.add_case(), Visit(bot.store, "admin")
    bot.work()
    page = words(visitor.post(f"/cases/{case}/github", issue=issue_url(2)).raise_for_status())
    assert ("may have left a comment" in page) == (refusal.status == 503)
    bot.wait(7200)
    assert (len(github.bot_comments(1)), len(github.bot_comments(2))) == (0, 1)


def test_a_pending_post_is_cancelled_until_it_is_asked_for_again(bot, github):
    github.faults["POST"].append(Answer(503))
    lease, visitor = bot.start_job(), Visit(bot.store, "admin")
    bot.advance(lease, "bisect")
    page = f"/cases/{lease.repro_id}"
    assert "Cancel the post" in visitor.text(page)
    for _ in range(2):
        assert "Cancelled Nothing more is sent" in words(visitor.post(f"{page}/github/cancel"))
    bot.advance(lease, "bisect", final=True)
    bot.wait(7200)
    assert not github.comments
    for _ in range(2):
        text = words(visitor.post(f"{page}/github", issue=issue_url()))
    bot.work()
    assert len(github.comments) == text.count("cancelled the post") == text.count("asked to post") == 1
    headers = {"Authorization": f"Bearer {visitor.token}"}
    assert bot.client.delete(f"/repro/{lease.repro_id}/github", headers=headers).status_code == 409


def test_a_post_that_is_cancelled_while_a_worker_looks_for_it_is_not_sent(bot, github):
    github.faults["POST"].append(Answer(503))
    case = bot.add_case()
    bot.work()
    github.faults["GET"].append(lambda proceed: bot.cancel(case) or proceed())
    bot.wait(2)
    assert (github.count("GET"), github.comments, bot.status(case).state) == (2, {}, "cancelled")


def test_posting_again_replaces_a_deleted_comment_and_doubles_no_other(bot, github):
    case, visitor = bot.add_case(), Visit(bot.store, "admin")
    bot.work()
    assert "Post again" in visitor.text(f"/cases/{case}")
    for posts in (1, 2):
        visitor.post(f"/cases/{case}/github")
        bot.work()
        assert (len(github.comments), github.count("POST"), bot.status(case).state) == (1, posts, "posted")
        github.comments.clear()


@pytest.mark.parametrize("between", [[], [issue_url(2)]], ids=["at once", "by way of another"])
def test_a_lost_answer_is_looked_for_however_the_issue_is_spelt(bot, github, between):
    github.faults["POST"].append(after_the_write(Answer(502)))
    case = bot.add_case()
    bot.work()
    github.faults["GET"].extend([error(401, "Bad credentials")] * (1 + len(between)))
    bot.wait(2)
    for issue in (*between, issue_url(1, "Acme/Kernels")):
        bot.post(case, issue)
    assert (len(github.comments), bot.status(case).state) == (1, "posted")


def test_a_comment_that_came_too_quickly_is_tried_again(bot, github):
    refusal = body(models.ValidationError, message="Validation Failed")
    refusal["errors"] = [{"resource": "IssueComment", "code": "abuse", "message": "was submitted too quickly"}]
    github.faults["POST"].append(Answer(422, refusal))
    case = bot.add_case()
    bot.work()
    assert bot.status(case).retry_at
    bot.wait(61)
    assert len(github.comments) == 1


def test_an_issue_that_may_not_be_posted_to_is_refused_with_the_upload(bot):
    visitor, issue = Visit(bot.store, "submit"), issue_url(1, "stranger/kernels")
    fields = {"files": {"script": ("a.py", "import triton\n")}, "data": {"github_issue": issue}}
    by_api = bot.client.post("/repro", headers={"Authorization": f"Bearer {visitor.token}"}, **fields)
    for answer in (by_api, visitor.post("/submit", fields["files"], github_issue=issue)):
        assert (answer.status_code, "stranger/kernels is not in TRIMTON_GITHUB_REPOS" in answer.text) == (422, True)
    assert not bot.jobs()
