"""The same triage, by a client that is generated from /openapi.json and by a person in Chromium."""

import importlib
import subprocess
from dataclasses import replace

import httpx
import pytest

from tests.dashboard.visits import ONE_DATABASE, words
from tests.servers import program
from tests.stored import FAILURE, RESULT, add_finished
from trimton_store.tables import Scope
from trimton_store.tokens import create_token

pytestmark = ONE_DATABASE

OTHER = replace(RESULT, failure=replace(FAILURE, essence="b < c"))
ISSUE = "https://github.com/triton-lang/triton/issues/1"
NOTE = "<script>alert(1)</script> Seen since / the upgrade."


class GeneratedClient:
    def __init__(self, request, site, secret):
        folder = request.getfixturevalue("tmp_path")
        (folder / "config.yml").write_text("post_hooks: []")
        options = ["--meta", "none", "--config", "config.yml", "--output-path", "tracker_client", "--fail-on-warning"]
        command = [program("openapi-python-client"), "generate", "--url", f"{site}/openapi.json", *options]
        subprocess.run(command, cwd=folder, check=True)
        request.getfixturevalue("monkeypatch").syspath_prepend(folder)
        self.models = importlib.import_module("tracker_client.models")
        self.client = importlib.import_module("tracker_client").AuthenticatedClient(site, secret)

    def call(self, operation, *arguments, **keywords):
        module = importlib.import_module(f"tracker_client.api.failures.{operation}")
        answer = module.sync_detailed(*arguments, client=self.client, **keywords)
        assert answer.status_code < 300, answer.content
        return answer.parsed

    def change(self, number, **fields):
        self.call("change_failure", number, body=self.models.FailureChange(**fields))

    def set_status(self, number, status):
        self.change(number, status=self.models.Triage(status))

    def assign(self, number, name):
        self.change(number, assignee=name)

    def link(self, number, url):
        self.change(number, upstream_issue=url)

    def note(self, number, text):
        self.call("add_note", number, body=self.models.NewNote(text))
        assert self.call("show_history", number).items[0].text == text

    def merge(self, number, into):
        return self.call("merge_failure", number, body=self.models.Merge(into)).id

    def split(self, number, case):
        assert case in [each.id for each in self.call("list_occurrences", number).items]
        return self.call("split_failure", number, body=self.models.Split([case])).id

    def listed(self, status, commit=None):
        wanted = {"regressed": True} if status == "regressed" else {"status": self.models.Triage(status)}
        return [each.id for each in self.call("list_failures", tag=[f"commit={commit}"] * bool(commit), **wanted).items]

    def shown(self, number):
        failure = self.call("show_failure", number)
        return "regressed" if failure.regressed_by else failure.status.value, failure.assignee, failure.upstream_issue


class Person:
    def __init__(self, request, site, secret):
        self.page, self.site = request.getfixturevalue("page"), site
        self.page.goto(f"{site}/?token={secret}")

    def press(self, number, button, label=None, text=None):
        self.page.goto(f"{self.site}/failures/{number}")
        if label:
            field = self.page.get_by_label(label, exact=True)
            field.check() if text is None else field.fill(text)
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=button).press("Enter")
        return int(httpx.URL(self.page.url).path.rpartition("/")[2])

    def set_status(self, number, status):
        self.press(number, {"open": "Reopen", "ignored": "Ignore", "resolved": "Resolve"}[status])

    def assign(self, number, name):
        self.press(number, "Assign", "Assignee", name or "")

    def link(self, number, url):
        self.press(number, "Link", "Upstream issue", url)

    def note(self, number, text):
        self.press(number, "Add the note", "Note", text)
        assert self.page.locator(".events p").inner_text() == text

    def merge(self, number, into):
        return self.press(number, "Merge", "Merge into failure", str(into))

    def split(self, number, case):
        return self.press(number, "Split off", f"Choose case {case}")

    def listed(self, status, commit=None):
        self.page.goto(self.site)
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=status.capitalize(), exact=True).press("Enter")
        if commit:
            self.page.get_by_text("More filters").press("Enter")
            self.page.get_by_label("Tag").fill(f"commit={commit}")
            with self.page.expect_navigation():
                self.page.keyboard.press("Enter")
        links = self.page.locator("#failures .lead > a").all()
        return [int(each.get_attribute("href").rpartition("/")[2]) for each in links]

    def shown(self, number):
        self.page.goto(f"{self.site}/failures/{number}")
        status, assignee = (self.page.locator(part).inner_text().strip() for part in ("#status", "#assignee"))
        links = [each.get_attribute("href") for each in self.page.locator("#upstream").all()]
        return status.lower(), None if assignee == "Nobody" else assignee, next(iter(links), None)


@pytest.mark.parametrize("kind", [GeneratedClient, Person])
def test_the_whole_of_triage(request, store, site, kind):
    with store.database.write() as session:
        secret = create_token(session, "grace", [Scope.TRIAGE])
    user = kind(request, site, secret)
    add_finished(store, tags={"commit": "aaaaaaa"})
    stranger = add_finished(store, OTHER, tags={"commit": "bbbbbbb"})
    assert (user.listed("open"), user.listed("open", "aaaaaaa")) == ([2, 1], [1])

    user.set_status(1, "ignored")
    user.assign(1, "bob")
    user.link(1, ISSUE)
    user.note(1, NOTE)
    assert (user.shown(1), user.listed("ignored")) == (("ignored", "bob", ISSUE), [1])
    user.set_status(1, "open")
    user.assign(1, None)
    assert (user.merge(2, into=1), user.shown(2), user.listed("open", "bbbbbbb")) == (1, ("open", None, ISSUE), [1])
    assert (user.split(1, stranger), user.listed("open", "bbbbbbb")) == (3, [3])
    user.set_status(1, "resolved")
    add_finished(store)
    assert (user.shown(1)[0], user.listed("regressed")) == ("regressed", [1])

    history = httpx.get(f"{site}/failure/1/history", headers={"Authorization": f"Bearer {secret}"}).json()["items"]
    actions = "status assign link note status assign merge split status"
    expected = [*(("grace", action) for action in actions.split()), ("trimton", "regress")]
    assert [(each["actor"], each["action"]) for each in reversed(history)] == expected


def test_without_the_scope_or_the_forms_key_nothing_changes(store, visit):
    add_finished(store, tags={"run": "javascript:alert(1)", "branch": "<b>"})
    submitter, admin = visit("submit"), visit("admin")
    page = submitter.get("/failures/1")
    assert "Resolve" not in words(page) and 'href="javascript' not in page.text and "&lt;b&gt;" in page.text
    assert submitter.post("/failures/1/status", status="resolved").status_code == 403
    assert admin.post("/failures/1/status", status="resolved", form_key="guess").status_code == 403
    assert "Reopen" not in admin.text("/failures/1")
