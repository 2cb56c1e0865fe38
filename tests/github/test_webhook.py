import json
from urllib.parse import urlencode

import pytest

from tests.github.events import command, comment_event, issue_text, send
from tests.github.fake import Answer, after_the_write, error
from tests.github.rendered import Rendered
from tests.scripts import BAD_RANGE, LOG_ONLY
from tests.stored import deliver, take
from trimton.intake import read_upload
from trimton_store import repros
from trimton_store.submissions import Submission

on_sqlite = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def test_a_redelivery_starts_nothing_even_under_a_new_id_and_after_the_case_is_erased(bot, github):
    client, event = bot.client, comment_event()
    assert send(client, event, delivery="one").status_code == 202
    assert not github.calls
    bot.work()
    [job] = bot.jobs()
    with bot.store.database.write() as session:
        repros.erase(session, job.id)
    for delivery in ("one", "two"):
        assert "delivered before" in send(client, event, delivery=delivery).json()["detail"]
    bot.work()
    assert not bot.jobs()


def test_asking_again_gives_one_job_one_report_and_a_word_of_why(bot, github):
    command(bot)
    command(bot, user="owner")
    deliver(bot.store, take(bot.store))
    bot.work()
    command(bot)
    assert [job.submitter for job in bot.jobs()] == ["github:maintainer"]
    early, report, late = github.bot_comments(1)
    assert "import triton" in report
    assert all("no new job was started. That job reports here, in a comment of its" in each for each in (early, late))


def test_a_comment_that_is_deleted_is_no_longer_called_posted(bot, github):
    repro_id = bot.add_case()
    bot.work()
    number, comment = github.comments.popitem()
    event = comment_event(comment["body"]) | {"action": "deleted"}
    assert "Ignored" in send(bot.client, event).json()["detail"]
    event["comment"]["id"] = number
    assert "Noted" in send(bot.client, event).json()["detail"]
    status = bot.status(repro_id)
    assert (status.state, status.comment_url, "deleted" in status.message) == ("failed", None, True)
    bot.post(repro_id)
    assert len(github.bot_comments(1)) == 1


@on_sqlite
def test_a_text_that_is_longer_than_github_allows_is_not_read(bot):
    assert send(bot.client, comment_event(text="x" * 262_145)).status_code == 422
    assert send(bot.client, comment_event(text="x" * 262_144)).status_code == 202


@on_sqlite
def test_a_long_comment_is_parsed_outside_the_server(bot, monkeypatch):
    monkeypatch.delattr("trimton_app.github.command._BLOCKS")
    assert send(bot.client, comment_event("- a\n" * 1000 + "\n/minimize")).status_code == 202


def test_a_failed_job_is_answered(bot, github):
    command(bot)
    bot.fail(take(bot.store))
    [comment] = github.bot_comments(1)
    assert "No module named 'flash'" in comment


@on_sqlite
def test_a_command_outlasts_an_outage_a_rate_limit_and_a_full_queue(bot, github):
    bot.configure(max_queued=1)
    command(bot, issue=2)
    github.faults["GET"].extend([Answer(502), error(403, "API rate limit exceeded")])
    command(bot)
    bot.wait(2)
    bot.wait(120)
    assert len(bot.jobs()) == 1
    take(bot.store)
    bot.wait(8)
    assert len(bot.jobs()) == 2


@on_sqlite
@pytest.mark.parametrize("user", ["reporter", "stranger"])
def test_a_commenter_without_write_permission_starts_nothing_whatever_the_event_calls_them(bot, github, user):
    command(bot, user=user)
    command(bot, text="", user=user)
    assert not bot.jobs() and not github.comments


@on_sqlite
def test_events_that_are_unsigned_or_not_for_us_start_nothing(bot, github):
    client, event = bot.client, comment_event()
    answers = [
        (401, send(client, event, secret="another")),
        (401, send(client, event, **{"X-Hub-Signature-256": ""})),
        (401, send(client, event, **{"X-Hub-Signature-256": "sha256=é".encode()})),
        (413, send(client, b" " * (3 << 20) + json.dumps(event).encode())),
        (422, send(client, b"[1")),
        (200, send(client, {"zen": "Hello."}, kind="ping")),
        (200, send(client, event | {"action": "edited"})),
        (200, send(client, comment_event(repository="stranger/kernels"))),
    ]
    for text in [
        "Try /minimize",
        "/minimized",
        "/minimize.py",
        "> /minimize",
        "```\n/minimize\n```",
        "<!-- trimton:1 -->\n\n/minimize",
    ]:
        answers.append((200, send(client, comment_event(text))))
    bot.configure(github_webhook_secret=None)
    answers.append((401, send(bot.client, event, secret="")))
    assert [answer.status_code for _, answer in answers] == [status for status, _ in answers]
    bot.work()
    assert not bot.jobs() and not github.calls


@on_sqlite
def test_an_event_may_come_as_a_form(bot):
    form = urlencode({"payload": json.dumps(comment_event())}).encode()
    assert send(bot.client, form, **{"Content-Type": "application/x-www-form-urlencoded"}).status_code == 202


@on_sqlite
@pytest.mark.parametrize(
    ("comment", "details", "target"),
    [
        ("/minimize", {}, "sm_90"),
        ("Thanks!\r\n/Minimize  \r\n", {}, "sm_90"),
        ("/minimize please", {}, "sm_90"),
        ("/minimize this one, thanks!", {}, "sm_90"),
        ("/minimize on A100 with 3.6.0, please", {}, "sm_80"),
        ("/minimize, as in #12 and acme/other#3 (@user42) https://example.com/a100/3.1.0", {}, "sm_90"),
        ("/minimize: latest release, 3.6.0, A100", {}, "sm_80"),
        ("/minimize RTX 4090", {}, "sm_89"),
        ("/minimize MI300X, v3.6", {"text": issue_text(machine="triton 3.1.0 on an A100")}, "gfx942"),
        ("/minimize\N{NO-BREAK SPACE}3.6.0 8.6", {"text": issue_text(machine="")}, "sm_86"),
        ("/minimize --triton 3.6.0 --gpu=sm_80", {"text": BAD_RANGE}, "sm_80"),
        ("/minimize", {"text": issue_text(machine=""), "title": "Crash on T4 with Triton 3.6.0"}, "sm_75"),
        (f"/minimize\n```python\n{BAD_RANGE}```", {"text": issue_text("import triton\ntriton.other()\n")}, "sm_90"),
    ],
)
def test_script_and_machine_come_from_the_command_and_the_issue(bot, comment, details, target):
    command(bot, comment, **details)
    [job] = bot.jobs()
    assert (job.triton, job.target) == ("3.6.0", target)
    with bot.store.database.read() as session:
        stored = Submission.of(repros.get_repro(session, job.id))
    assert read_upload(stored.name, stored.content, stored.hints).source.startswith(BAD_RANGE)


@on_sqlite
@pytest.mark.parametrize(
    ("comment", "text", "question", "detail"),
    [
        ("/minimize", "", "Which script fails?", "`/minimize` again"),
        ("/minimize 3.6.0 H100", LOG_ONLY, "Which script fails?", "`/minimize 3.6.0 H100` again"),
        ("/minimize", issue_text("import triton\ndef f(:\n"), "Which script fails?", "line 7"),
        ("/minimize", issue_text(machine=""), "Which Triton release and GPU does", "`/minimize 3.6.0 H100`"),
        ("/minimize A100", issue_text(machine=""), "Which Triton release does", "`/minimize 3.6.0 A100`"),
        ("/minimize main A100", None, "Which Triton release does", "`/minimize 3.6.0 A100`"),
        ("/minimize 3.5.1 and 3.6.0", None, "Which Triton release does", "one release"),
        ("/minimize 1.1.1", None, "Which Triton release does", "too old"),
        ("/minimize", issue_text(machine="triton==3.6.0"), "Which GPU does", "`/minimize H100`"),
        ("/minimize", issue_text(machine="triton==3.6.0 on Blackwell"), "Which GPU does", "sm_120"),
        (
            f"/minimize\n```python\n{BAD_RANGE}```",
            "triton==3.6.0",
            "Which GPU does",
            "Give the script, or its link, with it again",
        ),
        ("/minimize --gpu @everyone ```", None, "Which GPU does", "Unknown GPU"),
        ("/minimize H1000000", None, "Which GPU does", "Unknown GPU"),
        ("/minimize Blackwell", None, "Which GPU does", "sm_120"),
    ],
)
def test_one_question_is_asked_about_what_is_missing(bot, github, comment, text, question, detail):
    github.faults["POST"].append(after_the_write(Answer(502)))
    command(bot, comment, text)
    bot.wait(2)
    [reply] = github.bot_comments(1)
    prose = Rendered(reply).prose.strip()
    assert prose.startswith(question) and prose.count("?") == 1
    assert detail in reply
    assert "@" not in prose and "--gpu" not in reply and "--triton" not in reply
    assert not bot.jobs()
