"""Where `/minimize` finds the script, and where it does not look."""

import io
import zipfile

import httpx
import pytest

from tests.github.bodies import body, models
from tests.github.events import MACHINE, command, comment_event, issue_text, issue_url, send
from tests.github.fake import GIST_BYTES, PREFIX, Answer, FakeGitHub, error
from tests.github.rendered import Rendered
from tests.scripts import BAD_RANGE, LOG_ONLY
from tests.stored import deliver, take
from trimton.intake import read_upload
from trimton_store import repros
from trimton_store.github import sending
from trimton_store.submissions import MAX_UPLOAD_BYTES, Submission
from trimton_worker.github.downloads import is_githubs
from trimton_worker.github.links import FileLink, GistLink, PostLink, read_link, urls_in

OTHER = BAD_RANGE.replace("kernel", "another")
PRINTS_VERSION = "import torch\nimport triton\nprint(triton.__version__, torch.cuda.get_device_name())\n"
GIST = "aa5a315d61ae9438b18d"

on_sqlite = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def fenced(script):
    return f"Here it is:\n\n```python\n{script}```\n"


def case_of(bot):
    """What a worker would read from the only job."""
    [job] = bot.jobs()
    assert (job.triton, job.target) == ("3.6.0", "sm_90")
    with bot.store.database.read() as session:
        stored = Submission.of(repros.get_repro(session, job.id))
    return read_upload(stored.name, stored.content, stored.hints)


def question(bot, github):
    assert not bot.jobs()
    [reply] = github.bot_comments(1)
    assert "Paste its text" in Rendered(reply).prose
    return "".join(Rendered(reply).blocks("text"))


def test_a_command_is_acknowledged_ahead_of_waiting_comments_and_only_if_it_is_obeyed(bot, github):
    bot.add_case(issue=2)
    with bot.store.database.write() as session:
        for _ in range(2 * sending.BURST):
            sending.book_write(session)
    command(bot, user="reporter")
    number = command(bot)
    assert github.reactions == {number: {"eyes"}} and not github.comments


@on_sqlite
@pytest.mark.parametrize("fault", [Answer(502), error(403, "No")], ids=["502", "403"])
def test_the_job_starts_though_the_reaction_fails(bot, github, fault):
    github.faults["reaction"].append(fault)
    command(bot)
    assert len(bot.jobs()) == 1 and not github.reactions


@on_sqlite
def test_the_reporters_newest_script_is_found_among_the_comments(bot, github):
    for login, text in [
        ("reporter", fenced(OTHER)),
        *[("bystander", "Me too, and it is important.")] * 35,
        ("reporter", f"{fenced(BAD_RANGE)}\nOn an H100."),
        ("bystander", fenced(OTHER)),
        ("reporter", fenced(PRINTS_VERSION)),
        ("reporter", f"<!-- trimton:1 -->\n\n{fenced(OTHER)}"),
    ]:
        github.add_comment(1, login, text)
    github.comments[2**35] = {"issue": 1, "login": "reporter", "body": fenced(OTHER)}  # after the command
    command(bot, text=f"Triton 3.6.0\n```\n{LOG_ONLY}\n```")
    assert case_of(bot).source.startswith(BAD_RANGE)


@on_sqlite
@pytest.mark.parametrize(
    ("place", "kind"),
    [
        ("description", "gist"),
        ("comment", "attachment"),
        ("below the command", "attachment"),
        ("in the command", "attachment"),
    ],
)
def test_an_attachment_or_a_gist_is_fetched_without_the_token(bot, github, place, kind):
    link = github.attach("a100_bug.py.txt", BAD_RANGE) if kind == "attachment" else github.add_gist({"a.py": BAD_RANGE})
    if place == "comment":
        github.add_comment(1, "reporter", f"See {link}.")
    text = {"description": f"{MACHINE}\n{link}", "comment": MACHINE}.get(place, issue_text(OTHER))
    command(
        bot,
        {"below the command": f"/minimize\n{link}", "in the command": f"/minimize {link}"}.get(place, "/minimize"),
        text,
    )
    assert case_of(bot).source == BAD_RANGE and github.downloads


@on_sqlite
def test_a_script_is_tried_before_a_log_and_nothing_else_is_fetched(bot, github):
    links = [github.attach(*each) for each in [("shot.pdf", "%PDF"), ("out.log", LOG_ONLY), ("bug.py", BAD_RANGE)]]
    command(bot, text="\n".join([MACHINE, "https://github.com/acme/kernels/blob/main/a.py", *links]))
    assert case_of(bot).entry == "bug.py" and all(path.endswith("bug.py") for path in github.downloads)


@on_sqlite
def test_a_gists_files_go_together_and_its_link_chooses_among_them(bot, github):
    sizes = f"SIZE = 16\n#{'.' * GIST_BYTES}\nEND = 1\n"
    gist = github.add_gist({"sizes.py": sizes, "First Try.py": OTHER, "two_b.py": f"import sizes\n{BAD_RANGE}"})
    command(bot, f"/minimize {gist}#file-two_b-py-L3-L5 3.6.0 --gpu H100", "")
    case = case_of(bot)
    assert (case.entry, case.files["sizes.py"]) == ("two_b.py", sizes.encode())


@on_sqlite
def test_the_report_names_a_script_that_is_not_the_issues_text(bot, github):
    links = [github.attach("config.json", '{"device": "cuda"}'), github.attach("env.txt", "numpy==2.1.0\n")]
    number = github.add_comment(1, "bystander", fenced(BAD_RANGE))
    command(bot, text="\n".join([MACHINE, *links]))
    deliver(bot.store, take(bot.store))
    bot.work()
    assert f"The script was read from `comment-{number}.md`." in github.bot_comments(1)[0]


@on_sqlite
def test_an_archive_is_held_to_an_uploads_limits(bot, github):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(1001):
            archive.writestr(f"{number}.py", BAD_RANGE)
    command(bot, text=f"{MACHINE}\n{github.attach('all.zip', packed.getvalue())}")
    assert "more than 1,000 files" in question(bot, github)


@on_sqlite
def test_a_linked_comment_wins_and_only_this_repositorys_is_read_with_the_token(bot, github):
    number = github.add_comment(7, "reporter", fenced(BAD_RANGE))
    command(bot, f"/minimize {issue_url(7, 'acme/other')}#issuecomment-{number}", issue_text(OTHER))
    assert "The linked comment is private or gone." in question(bot, github)
    assert github.downloads == [f"{PREFIX}/repos/acme/other/issues/comments/{number}"]
    command(bot, f"/minimize {issue_url(7)}#issuecomment-{number}", issue_text(OTHER))
    assert case_of(bot).source.startswith(BAD_RANGE)


@on_sqlite
def test_a_linked_issue_is_not_followed_into_another_repository_that_the_token_can_read(bot, github):
    moved = error(301, "Moved Permanently", location=f"{github.url}/repos/acme/other/issues/5")
    github.faults["GET"] += [lambda proceed: proceed(), moved]  # the first asks for the permission
    command(bot, f"/minimize {issue_url(7)}")
    assert "The linked issue has moved" in question(bot, github)
    assert not any("acme/other" in call.path for call in github.calls)


@on_sqlite
@pytest.mark.parametrize(
    ("link", "path", "content"),
    [
        ("stranger/x/issues/5", f"{PREFIX}/repos/stranger/x/issues/5", body(models.Issue, body=fenced(BAD_RANGE))),
        ("stranger/x/blob/main/a/b.py#L3", "/stranger/x/raw/main/a/b.py", BAD_RANGE.encode()),
    ],
    ids=["issue", "file"],
)
def test_the_command_may_link_to_a_public_issue_or_file(bot, github, link, path, content):
    github.public[path] = Answer(200, content)
    command(bot, f"/minimize https://github.com/{link}", issue_text(OTHER))
    assert case_of(bot).source.startswith(BAD_RANGE)


@on_sqlite
def test_a_private_attachment_is_explained_and_the_pasted_text_is_then_found(bot, github):
    text = f"{issue_text(PRINTS_VERSION)}\n{github.attach('bug.py', BAD_RANGE, private=True)}"
    command(bot, text=text)
    assert "bug.py is private or gone. GitHub shows a private repository's attachments only" in question(bot, github)
    github.add_comment(1, "reporter", fenced(BAD_RANGE))
    command(bot, text=text)
    assert case_of(bot).source.startswith(BAD_RANGE)


@on_sqlite
@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer(200, b"<html>Sign in</html>", {"Content-Type": "text/html; charset=utf-8"}), "private or gone"),
        (Answer(200, b"", {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}), "larger than the limit of 10 MB"),
        (Answer(200, bytes(MAX_UPLOAD_BYTES + 1), {"Content-Length": None}), "larger than the limit of 10 MB"),
        (Answer(302, headers={"Location": "bug.py"}), "redirects in a circle"),
        (error(403, "API rate limit exceeded", x_ratelimit_remaining=0), "rate limit for anonymous requests"),
        (Answer(503), "could not be fetched. GitHub answered 503"),
        (Answer(200, b"import triton\ndef f(:\n"), "line 2"),
    ],
    ids=["sign-in", "announced", "endless", "circle", "limit", "outage", "syntax"],
)
def test_no_other_script_takes_the_place_of_one_that_was_named_and_cannot_be_had(bot, github, answer, reason):
    github.public[path := "/user-attachments/files/1/bug.py"] = answer
    command(bot, f"/minimize https://github.com{path}")
    bot.wait(2)
    bot.wait(4)
    assert reason in question(bot, github)


@on_sqlite
def test_neither_a_link_nor_a_redirect_nor_a_gist_leads_to_another_server(bot, github):
    with FakeGitHub() as other:
        other.public["/bug.py"] = Answer(200, BAD_RANGE.encode())
        elsewhere = f"{other.site}/bug.py"
        github.public["/user-attachments/files/1/bug.py"] = Answer(302, headers={"Location": elsewhere})
        file = {"size": 500, "truncated": True, "raw_url": elsewhere}
        github.public[f"{PREFIX}/gists/{GIST}"] = Answer(200, {"files": {"bug.py": file}})
        for link in (
            elsewhere,
            "https://github.com/user-attachments/files/1/bug.py",
            f"https://gist.github.com/{GIST}",
        ):
            send(bot.client, comment_event(f"/minimize 3.6.0 RTX 4090 {link}"))
        bot.work()
    assert not other.downloads and not other.calls and not bot.jobs()
    assert ["not followed" in reply for reply in github.bot_comments(1)] == [True] * 3


@pytest.mark.parametrize(
    ("api", "url", "is_fetched"),
    [
        ("https://api.github.com", "https://github.com/user-attachments/files/1/a.py", True),
        ("https://api.github.com", "https://objects.githubusercontent.com:443/a?b=c", True),
        ("https://api.github.com", "http://github.com/a", False),
        ("https://api.github.com", "https://github.com:8443/a", False),
        ("https://api.github.com", "https://github.com.example.org/a", False),
        ("https://api.github.com", "https://github.com@example.org/a", False),
        ("https://api.github.com", "https://ada:secret@github.com/a", False),
        ("https://api.github.com", "https://camo.githubusercontent.com/a", False),
        ("https://api.github.com", "https://ada.github.io/a", False),
        ("https://git.example.org/api/v3", "https://media.git.example.org/a", True),
        ("https://git.example.org/api/v3", "https://pages.git.example.org/a", False),
        ("https://git.example.org/api/v3", "https://github.com/a", False),
    ],
)
def test_which_hosts_are_githubs(api, url, is_fetched):
    """Only names are compared. Nothing is requested."""
    assert is_githubs(httpx.URL(url), httpx.URL(api)) == is_fetched


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("[a](https://github.com/acme/x/files/12/a%20b.zip)", FileLink("acme/x/files/12/a%20b.zip", True)),
        ("<https://raw.githubusercontent.com/acme/x/main/a.py>", FileLink("acme/x/raw/main/a.py", False)),
        ("See https://www.GitHub.com/Acme/X/pull/3#issuecomment-9.", PostLink("acme/x", 3, 9)),
        (f"https://gist.github.com/ada/{GIST}/{'f' * 40}#file-a-py", GistLink(GIST, "f" * 40, "a-py")),
        (f"https://gist.githubusercontent.com/ada/{GIST}/raw/{'f' * 40}/A.py", GistLink(GIST, None, "a-py")),
        ("https://gist.github.com/ada", None),
        ("https://github.com/acme/x/blob/main/%2e%2e/%2E%2E/a.py", None),
        ("https://github.com/user-attachments/assets/880fbe21", None),
        ("https://github.com@example.org/user-attachments/files/1/a.py", None),
    ],
)
def test_what_a_link_leads_to(text, link):
    assert [read_link(url, "github.com") for url in urls_in(text)] == [link]


def test_an_enterprise_server_has_its_gists_under_either_name():
    for url in (f"https://git.example.org/gist/ada/{GIST}", f"https://gist.git.example.org/ada/{GIST}"):
        assert (read_link(url, "git.example.org"), read_link(url, "github.com")) == (GistLink(GIST), None)
