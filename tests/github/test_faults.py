"""Whatever GitHub does, a case ends with one comment or with a reason."""

import time

import pytest

from tests.github.events import issue_url
from tests.github.fake import APP_ID, INSTALLATION_TOKEN, Answer, FakeGitHub, after_the_write, error
from trimton.model.errors import BadInput
from trimton_store.github import sending
from trimton_store.leases import LeaseLost
from trimton_store.settings import load_settings

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


@pytest.fixture(params=["token", "installation token", "app"])
def _each_credential(request, bot, github, app_key):
    if request.param == "app":
        bot.configure(github_token=None, github_app_id=APP_ID, github_app_key=app_key.replace("\n", "\\n"))
        github.faults["POST"].append(lambda proceed: proceed())  # the first one mints the token
    elif request.param == "installation token":
        bot.configure(github_token=f"{INSTALLATION_TOKEN}\n")


@pytest.mark.parametrize("answer", [Answer(502), Answer(200), None], ids=["502", "garbled", "dropped"])
def test_a_write_whose_answer_is_lost_is_found_on_a_later_page(bot, github, answer):
    for _ in range(35):
        github.add_comment(1, "reporter", "Me too.")
    github.faults["POST"].append(after_the_write(answer))
    repro_id = bot.add_case()
    bot.work()
    assert bot.status(repro_id).retry_at
    bot.wait(2)
    assert len(github.bot_comments(1)) == github.count("POST") == 1
    assert bot.status(repro_id).state == "posted"


@pytest.mark.usefixtures("_each_credential")
def test_a_copy_of_the_marker_by_someone_else_is_not_taken_for_ours(bot, github):
    def write_behind_a_copy(proceed):
        copy = github.add_comment(1, "reporter", "")
        github.comments[copy]["body"] = proceed().body["body"]
        return Answer(502)

    github.faults["POST"].append(write_behind_a_copy)
    lease = bot.start_job()
    bot.advance(lease, "bisect")
    bot.advance(lease, "bisect", "last = 4\n", final=True)
    bot.wait(2)
    assert bot.posted_script() == "last = 4\n"


def test_an_outage_is_retried_ever_later_and_then_given_up_while_the_job_stays_done(bot, github):
    github.faults["POST"].extend([Answer(503)] * 37)
    repro_id = bot.add_case()
    bot.work()
    for seconds in (2, 4, 8, 16, 32):
        bot.wait(seconds)
    bot.wait(40)
    assert github.count("POST") == 6
    for _ in range(40):
        bot.wait(3600)
    assert "Gave up after 37 tries. GitHub answered 503" in bot.status(repro_id).message
    assert bot.jobs()[0].state == "done"
    bot.post(repro_id)
    assert len(github.bot_comments(1)) == 1


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [
        (lambda: error(429, "Slow down", retry_after=300), 300),
        (lambda: error(403, "Slow down", retry_after=300, x_ratelimit_remaining=0, x_ratelimit_reset=1), 300),
        (lambda: error(403, "No", x_ratelimit_remaining=0, x_ratelimit_reset=int(time.time()) + 900), 900),
        (lambda: error(403, "A secondary rate limit", x_ratelimit_remaining=9, x_ratelimit_reset=2**31), 60),
    ],
)
def test_a_rate_limit_holds_back_every_delivery(bot, github, limit, seconds):
    github.faults["POST"].append(lambda _: limit())
    repro_id, _ = bot.add_case(), bot.add_case(issue=2)
    bot.work()
    bot.post(repro_id)
    bot.wait(seconds - 30)
    assert (github.count("POST"), github.count("PATCH")) == (1, 0)
    bot.wait(31)
    assert len(github.bot_comments(1)) == len(github.bot_comments(2)) == 1


def test_writes_stay_within_githubs_caps(bot):
    bot.add_case()

    def writes_possible():
        with bot.store.database.write() as session:
            for count in range(1000):
                if not (turn := sending.claim(session, 60)):
                    return count
                sending.hold(session, turn).lease_until = None
                sending.book_write(session)
        return 1000

    bot.work = lambda: None
    burst = writes_possible()
    bot.wait(60)
    a_minute = writes_possible()
    assert 10 < burst + a_minute <= 80
    bot.wait(240)
    assert 300 < burst + writes_possible() * 15 <= 500


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "token"), (403, "write access"), (404, "no access"), (410, "deleted")]
)
def test_a_refusal_waits_for_a_person(bot, github, status, advice):
    github.faults["POST"].append(error(status, "No", x_ratelimit_remaining=9, x_ratelimit_reset=2**31))
    lease = bot.start_job()
    bot.advance(lease, "bisect")
    bot.advance(lease, "bisect", final=True)
    bot.wait(7200)
    assert (github.count("POST"), github.count("PATCH")) == (1, 0)
    assert advice in bot.status(lease.repro_id).message
    bot.post(lease.repro_id, issue_url(2))
    assert len(github.bot_comments(2)) == 1


def test_rejected_text_is_not_repeated_but_new_text_is_tried(bot, github):
    github.faults["POST"].append(error(422, "Validation Failed"))
    lease = bot.start_job()
    bot.advance(lease, "bisect")
    bot.advance(lease, "bisect")
    bot.wait(7200)
    assert (github.count("POST"), github.count("PATCH")) == (1, 0)
    assert bot.status(lease.repro_id).state == "rejected"
    bot.advance(lease, "bisect", "last = 4\n", final=True)
    assert bot.posted_script() == "last = 4\n"


def test_a_deleted_comment_comes_back_only_on_request(bot, github):
    lease = bot.start_job()
    bot.advance(lease, "bisect")
    github.comments.clear()
    bot.advance(lease, "bisect", final=True)
    assert not github.comments
    assert "deleted" in bot.status(lease.repro_id).message
    bot.post(lease.repro_id)
    assert len(github.bot_comments(1)) == 1


@pytest.mark.usefixtures("_each_credential")
@pytest.mark.parametrize(("name", "comments"), [("acme/other", 1), ("stranger/kernels", 0)])
def test_a_renamed_repository_is_followed_only_within_the_list(bot, github, name, comments):
    github.name = name
    repro_id = bot.add_case()
    bot.work()
    assert len(github.bot_comments(1)) == comments
    assert bot.status(repro_id).message.startswith("Posted" if comments else f"The issue has moved to {name}")


def test_the_token_does_not_follow_a_redirect_to_another_origin(bot, github):
    with FakeGitHub() as other:
        github.faults["POST"].append(error(307, "Moved", location=f"{other.url}/repos/acme/kernels/issues/1/comments"))
        repro_id = bot.add_case()
        bot.work()
    assert not other.calls
    assert "not followed" in bot.status(repro_id).message


def test_a_worker_that_stalled_past_its_lease_cannot_write(bot, github):
    bot.add_case()
    with bot.store.database.write() as session:
        stalled = sending.claim(session, 60)
    bot.work()
    assert not github.calls
    bot.wait(61)
    assert len(github.bot_comments(1)) == 1
    with pytest.raises(LeaseLost), bot.store.database.write() as session:
        sending.hold(session, stalled)


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"REPOS": "https://github.com/acme/kernels"}, "TRIMTON_GITHUB_REPOS.*owner/name"),
        ({"APP_ID": "1"}, "must be set together"),
        ({"APP_ID": "1", "APP_KEY": "/etc/app.pem"}, "TRIMTON_GITHUB_APP_KEY.*text of the app's private key"),
        ({"API_URL": "git.example.org"}, "TRIMTON_GITHUB_API_URL"),
    ],
)
def test_a_wrong_setting_is_named_at_the_start(monkeypatch, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(f"TRIMTON_GITHUB_{name}", value)
    with pytest.raises(BadInput, match=cause):
        load_settings()
