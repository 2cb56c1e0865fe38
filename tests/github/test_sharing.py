"""A failure has one comment on an issue, whatever the number of its cases."""

import threading
from dataclasses import replace

import pytest

from tests.filled import RELEASE, fill_as_revision_0004
from tests.github.events import command, comment_event, issue_url, send
from tests.github.rendered import Rendered
from tests.github.results import ANOTHER, NEEDS_GPU, NO_FAILURE, forgotten, on_sqlite, sized
from tests.stored import RESULT, age, column, deliver, take
from trimton_store import triage
from trimton_store.github.tables import Delivery
from trimton_store.migrate import migrate
from trimton_store.retention import erase_expired


def scripts(github, issue=1):
    return ["".join(Rendered(comment).blocks("python")) for comment in github.bot_comments(issue)]


def test_the_comment_shows_the_best_case_that_was_sent_there_and_counts_the_rest(bot, github):
    for size, commit in [(50, "a" * 40), (30, "b" * 40), (40, "c" * 40)]:
        last = bot.add_case(sized(size), tags={"commit": commit, "branch": "@everyone"})
        bot.add_case(sized(1), issue=None)
        bot.work()
    bot.add_case(sized(20), issue=2)
    bot.add_case(ANOTHER)
    bot.work()
    assert (scripts(github), scripts(github, 2)) == (["size = 30\n", "size = 7\n"], ["size = 20\n"])
    comment = github.bot_comments(1)[0]
    history = comment.split("\n\n")[1]
    assert history.startswith("Reported here 3 times") and history.index("a" * 12) < history.index("c" * 12)
    assert "@" not in Rendered(comment).prose
    assert bot.status(last).comment_url == f"{issue_url()}#issuecomment-{min(github.comments)}"

    age(bot.store, 9)
    erase_expired(bot.store.database, 1)
    bot.add_case(sized(60))
    bot.work()
    history = github.bot_comments(1)[0].split("\n\n")[1]
    assert history.startswith("Reported here 4 times") and "a" * 12 in history


def test_cases_that_end_together_are_not_posted_twice_by_several_workers(bot, github):
    for size in range(1, 7):
        bot.add_case(sized(size))
    workers = [threading.Thread(target=bot.work) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert scripts(github) == ["size = 1\n"]


@on_sqlite
def test_a_case_whose_post_was_cancelled_is_not_shown_through_another(bot, github):
    bot.cancel(bot.add_case(sized(1)))
    bot.add_case(sized(50))
    bot.work()
    assert scripts(github) == ["size = 50\n"] and "Reported here" not in github.bot_comments(1)[0]


@on_sqlite
def test_a_nightly_failure_at_run_time_does_not_say_each_night_that_it_waits_for_a_gpu(bot, github):
    for size in (50, 40):
        deliver(bot.store, lease := bot.start_job(), NEEDS_GPU, final=False)
        bot.work()
        assert len(github.comments) == 1
        deliver(bot.store, lease, sized(size))
        bot.work()
    assert scripts(github) == ["size = 40\n"]


@on_sqlite
def test_an_answer_that_turns_out_to_be_about_a_reported_failure_leads_to_that_report(bot, github):
    first = bot.add_case(sized(50))
    command(bot)
    deliver(bot.store, lease := take(bot.store), NEEDS_GPU, final=False)
    bot.work()
    deliver(bot.store, lease, sized(40))
    bot.work()
    assert scripts(github) == ["size = 40\n", ""]
    assert Rendered(github.bot_comments(1)[1]).links == [bot.status(first).comment_url]


@on_sqlite
def test_one_script_that_does_not_fail_has_one_comment_too(bot, github):
    for script, commit in [(b"import triton\n", "a"), (b"import triton\n", "b"), (b"import triton, torch\n", "c")]:
        bot.add_case(NO_FAILURE, content=script, tags={"commit": commit})
        bot.work()
    assert len(github.comments) == 2


@on_sqlite
def test_after_a_merge_the_older_comment_is_the_failures_and_after_a_split_each_has_its_own(bot, github):
    first, second = bot.add_case(sized(50)), bot.add_case(ANOTHER)
    bot.work()
    with bot.store.database.write() as session:
        group = triage.merge(session, *(column(bot.store, each, "group_id") for each in (second, first)), "ada").id
    third = bot.add_case(replace(ANOTHER, size_after=60))
    bot.work()
    assert ["Reported here 3 times" in comment for comment in github.bot_comments(1)] == [True, False]

    with bot.store.database.write() as session:
        triage.split(session, group, [second, third], "ada")
    bot.post(third)
    bot.post(first)
    assert scripts(github) == ["size = 50\n", "size = 7\n"]


@on_sqlite
def test_a_deleted_comment_is_replaced_by_the_next_upload_without_the_script_that_it_showed(bot, github):
    cases = [bot.add_case(sized(size)) for size in (1, 2)]
    bot.work()
    number, comment = github.comments.popitem()
    event = comment_event(comment["body"]) | {"action": "deleted"}
    event["comment"]["id"] = number
    send(bot.client, event)
    assert [bot.status(case).state for case in cases] == ["failed"] * 2
    bot.add_case(sized(50))
    bot.work()
    assert scripts(github) == ["size = 50\n"]


@on_sqlite
@pytest.mark.parametrize("result", [RESULT, NO_FAILURE], ids=["failure", "none"])
def test_a_restored_database_finds_the_comment_of_a_job_that_it_does_again(bot, github, result):
    lease = bot.start_job()
    with forgotten(bot):
        deliver(bot.store, lease, result)
        bot.work()
    deliver(bot.store, lease, result)
    bot.work()
    assert (github.count("POST"), bot.status(lease.repro_id).state) == (1, "posted")


@on_sqlite
def test_a_restored_database_finds_the_comment_of_a_failure_and_of_a_command_that_it_never_knew(bot, github):
    event = comment_event(text="", issue=2)
    for result in (sized(50), sized(60)):
        with forgotten(bot):
            bot.add_case(result)
            assert send(bot.client, event).status_code == 202
            bot.work()
    assert scripts(github) == ["size = 60\n"] and len(github.bot_comments(2)) == 1


@on_sqlite
def test_a_comment_of_the_last_release_becomes_its_failures(bot, github):
    fill_as_revision_0004(bot.store.database, RELEASE / "database.jsonl")
    migrate(bot.store.database)
    with bot.store.database.read() as session:
        old = session.query(Delivery).one()
    number = github.add_comment(7, "trimton-user", f"<!-- trimton:{old.marker} -->\n\nThe report.")
    bot.work()
    bot.add_case(column(bot.store, old.repro_id, "result").to_result(RESULT.artifacts), issue=7)
    bot.work()
    assert list(github.comments) == [number] and "Reported here 2 times" in github.comments[number]["body"]
