"""The issue that a new failure opens, and what closing it does."""

from dataclasses import replace

import pytest

from tests.fake_secrets import HUGGING_FACE, shows
from tests.github.events import issue_event, issue_url, send
from tests.github.fake import APP_ID, INSTALLATION_TOKEN, REPOSITORY, Answer, after_the_write, error
from tests.github.results import ANOTHER, NO_FAILURE, forgotten, on_sqlite
from tests.stored import FAILURE, RESULT, column, deliver, submission, take
from trimton.model.errors import BadInput
from trimton.model.failure import RUN_STAGE
from trimton_store import repros, triage
from trimton_store.audit import list_events
from trimton_store.github.openings import audience_of
from trimton_store.leases import hold
from trimton_store.precedents import finished_precedent
from trimton_store.settings import Settings, load_settings
from trimton_store.tables import Repro, Tag
from trimton_store.tokens import create_token, find_token


@pytest.fixture
def bot(bot):
    bot.configure(github_open_issues=REPOSITORY)
    return bot


def upload(bot, result=RESULT, repository=REPOSITORY, **tags):
    repro_id = bot.add_case(result, issue=None, tags=tags | ({"repository": repository} if repository else {}))
    bot.work()
    return repro_id


def status(bot, repro_id):
    return column(bot.store, repro_id, "group").status


def change(bot, *arguments):
    return send(bot.client, issue_event(bot.github, 100, *arguments), kind="issues").json()["detail"]


def test_a_failure_opens_one_issue_which_follows_it_from_closing_to_coming_back(bot, github):
    first = bot.add_case(issue=None, tags={"repository": REPOSITORY})
    upload(bot, repository=REPOSITORY.upper())
    [issue] = github.issues.values()
    assert issue["title"] == "Compiler assertion in tritongpu-coalesce: Assertion `a < b' failed in coalesce"
    assert column(bot.store, first, "github_issue") == issue_url(100)
    assert "Reported here 2 times" in github.bot_comments(100)[0]

    closing = issue_event(github, 100, "closed", "completed")
    assert send(bot.client, closing, kind="issues", secret="another").status_code == 401
    assert "is resolved" in send(bot.client, closing, kind="issues").json()["detail"]
    with bot.store.database.read() as session:
        assert [(event.actor, event.after) for event in list_events(session, 9)] == [("github:maintainer", "resolved")]

    assert column(bot.store, upload(bot), "novelty") == "regressed"
    [comment] = github.bot_comments(100)
    assert (len(github.issues), issue["state"]) == (1, "open") and "has come back" in comment
    assert "Ignored" in send(bot.client, closing, kind="issues").json()["detail"] and status(bot, first) == "open"


@on_sqlite
def test_an_issue_that_is_not_planned_stays_closed_until_someone_reopens_it(bot, github):
    first = upload(bot)
    change(bot, "closed", "not_planned")
    upload(bot)
    assert (status(bot, first), github.issues[100]["state"]) == ("ignored", "closed")
    change(bot, "reopened")
    assert status(bot, first) == "open"


@on_sqlite
def test_closing_reaches_the_failure_that_it_was_merged_into(bot, github):
    first, second = upload(bot), upload(bot, ANOTHER)
    with bot.store.database.write() as session:
        triage.merge(session, *(column(bot.store, each, "group_id") for each in (first, second)), "ada")
    change(bot, "closed")
    assert status(bot, second) == "resolved"


@on_sqlite
def test_nothing_else_opens_an_issue(bot, github):
    upload(bot, NO_FAILURE)
    upload(bot, repository="acme/other")
    upload(bot)  # known by now
    bot.add_case(ANOTHER, issue=1)
    erased = bot.add_case(replace(RESULT, failure=replace(FAILURE, pass_name="a")), issue=None)
    with bot.store.database.write() as session:
        repros.erase(session, erased)
    bot.work()
    bot.configure()
    upload(bot, replace(RESULT, failure=replace(FAILURE, pass_name="b")))
    assert not github.issues


@on_sqlite
def test_only_a_case_that_names_the_repository_is_shown_there(bot, github):
    private = replace(RESULT, failure=replace(FAILURE, stage=RUN_STAGE, pass_name=None, function="moonshot"))
    cases = [upload(bot, private, repository) for repository in (None, None, "acme/secret")]
    [issue] = github.issues.values()
    assert issue["title"] == "Compiler assertion (failure 1)" and "not posted here" in issue["body"]
    assert not github.comments and [column(bot.store, case, "github_issue") for case in cases] == [None] * 3
    shown = upload(bot, private)
    with bot.store.database.write() as session:
        secret = create_token(session, "ada")
    bot.client.post(f"/repro/{shown}/rerun", headers={"Authorization": f"Bearer {secret}"}).raise_for_status()
    deliver(bot.store, take(bot.store), private)
    bot.work()
    assert "Reported here" not in github.bot_comments(100)[0]


@pytest.mark.parametrize(("host", "audience"), [("github.com", REPOSITORY), ("git.example.org", None)])
def test_a_fork_on_another_github_is_another_repository(host, audience):
    tags = {"repository": REPOSITORY, "run": f"https://{host}/{REPOSITORY}/actions/runs/1"}
    case = Repro(tags=[Tag(name=name, value=value) for name, value in tags.items()])
    assert audience_of(Settings(github_repos=REPOSITORY, github_open_issues=REPOSITORY), case) == audience


@on_sqlite
def test_a_case_that_will_be_shown_reuses_no_result_that_was_not(bot):
    with bot.store.database.write() as session:
        token = find_token(session, create_token(session, "ci"))

    def reused(**tags):
        bot.store.submit(submission(tags=tags), token)
        lease = take(bot.store)
        with bot.store.database.write() as session:
            case = hold(session, lease)
            case.launch_key = case.script_key = "same"
            source = finished_precedent(session, case, "same", "same")
        deliver(bot.store, lease, replace(RESULT, confirmed=2, confirmation_runs=2))
        return source is not None

    assert [reused(), reused(repository="acme/secret")] == [False, True]
    assert [reused(repository=REPOSITORY) for _ in range(2)] == [False, True]


@on_sqlite
def test_the_issue_is_reopened_though_the_job_that_saw_the_failure_again_fails(bot, github):
    upload(bot)
    change(bot, "closed", "completed")
    bot.store.submit(submission(), "ada")
    deliver(bot.store, lease := take(bot.store), final=False)
    bot.fail(lease)
    assert github.issues[100]["state"] == "open"


@on_sqlite
def test_the_title_is_masked_and_short(bot, github):
    upload(bot, replace(RESULT, failure=replace(FAILURE, function=None, message=f"No {HUGGING_FACE} {'word ' * 99}")))
    assert "No hf_X" in github.issues[100]["title"] and not shows(HUGGING_FACE, github.issues[100]["title"])


@on_sqlite
@pytest.mark.parametrize("credential", ["token", "installation token", "app"])
def test_an_issue_whose_answer_was_lost_is_found_and_a_strangers_copy_is_not(bot, github, request, credential):
    if credential == "app":
        key = request.getfixturevalue("app_key")
        bot.configure(github_open_issues=REPOSITORY, github_app_id=APP_ID, github_app_key=key)
        github.faults["POST"].append(lambda proceed: proceed())  # the first one mints the token
    elif credential == "installation token":
        bot.configure(github_open_issues=REPOSITORY, github_token=INSTALLATION_TOKEN)
    github.faults["POST"].append(after_the_write(Answer(502)))
    case = upload(bot)
    github.issues[101] = github.issues[100] | {"login": "reporter"}
    bot.wait(2)
    assert (len(github.issues), column(bot.store, case, "github_issue")) == (2, issue_url(100))


@on_sqlite
@pytest.mark.parametrize(("reason", "after"), [("completed", ("open", "open")), ("not_planned", ("ignored", "closed"))])
def test_a_restored_database_takes_up_the_issue_that_it_never_knew(bot, github, reason, after):
    with forgotten(bot):
        upload(bot)
        change(bot, "closed", reason)
    case = upload(bot)
    assert (len(github.issues), len(github.comments)) == (1, 1)
    assert (status(bot, case), github.issues[100]["state"]) == after


@on_sqlite
def test_a_refusal_is_in_the_cases_log_and_the_next_case_tries_again(bot, github):
    github.faults["POST"].append(error(410, "Issues are disabled for this repo"))
    case = upload(bot)
    assert "No issue was opened. GitHub answered 410" in column(bot.store, case, "log")[-1].text
    upload(bot)
    assert len(github.issues) == 1


def test_a_repository_must_be_on_the_list_to_have_issues_opened(monkeypatch):
    monkeypatch.setenv("TRIMTON_GITHUB_OPEN_ISSUES", REPOSITORY)
    with pytest.raises(BadInput, match=r"OPEN_ISSUES.*acme/kernels is not in TRIMTON_GITHUB_REPOS"):
        load_settings()
