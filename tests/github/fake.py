"""A GitHub on loopback. It knows only the calls that the bot may make, and any other call fails the test."""

import itertools
import json
import re
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import jwt

from tests.github.bodies import body, check, models

TOKEN = "ghp_a-token-for-the-fake"
INSTALLATION_TOKEN = "ghs_minted-by-the-fake"
APP_ID = "4242"
REPOSITORY = "acme/kernels"
NUMBERED = "/repositories/77"
PREFIX = "/api/v3"
GIST_BYTES = 1 << 20  # of each file, in the API's answer


@dataclass
class Answer:
    status: int
    body: object = None  # bytes are sent as they are, and the rest as JSON
    headers: dict = field(default_factory=dict)


def error(status, message, **headers):
    model = models.ValidationError if status == 422 else models.BasicError
    named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Answer(status, body(model, message=message), named)


def after_the_write(answer):
    """A fault that does what was asked, and then answers with something else. None drops the connection."""
    return lambda proceed: proceed() and answer


@dataclass
class Call:
    method: str
    path: str
    at: float = field(default_factory=time.monotonic)

    @property
    def is_reaction(self):
        return self.path.endswith("/reactions")


class FakeGitHub:
    def __init__(self):
        self.app_key = None  # the public one
        self.name = REPOSITORY  # Once it is renamed, the old name redirects.
        self.permissions = {"maintainer": "write", "owner": "admin", "reporter": "read"}
        self.comments = {}
        self.history = defaultdict(list)  # each text that a comment has had
        self.faults = defaultdict(
            deque
        )  # by method or "reaction": answers, or functions of the usual answer, each used once
        self.issues = {}  # those that were opened through the API, by number
        self.reactions = defaultdict(set)  # by comment
        self.gists = {}  # by id, or by id/revision: the text of each file
        self.public = {}  # by path: the answers that need no token, such as an attachment's
        self.downloads = []  # the paths that were asked for without a token
        self.calls = []
        self.violations = []
        self._ids = itertools.count(2**33)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.site = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.site}{PREFIX}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.violations

    def add_comment(self, issue, login, text):
        number = next(self._ids)
        self.comments[number] = {"issue": issue, "login": login, "body": text}
        self.history[number].append(text)
        return number

    def issue(self, number):
        fields = dict(self.issues[number])
        url = f"https://github.com/{self.name}/issues/{number}"
        return body(
            models.Issue, id=2**35 + number, number=number, html_url=url, user=_user(fields.pop("login")), **fields
        )

    def attach(self, name, content, *, private=False):
        """Gives the Markdown that GitHub's editor puts in. The file itself is behind a redirect."""
        path = f"/user-attachments/files/{next(self._ids)}/{name}"
        if not private:
            stored = f"/storage{path}"
            self.public[path] = Answer(302, headers={"Location": f"{self.site}{stored}?signature=1"})
            self.public[stored] = Answer(200, content.encode() if isinstance(content, str) else content)
        return f"[{name}](https://github.com{path})"

    def add_gist(self, files):
        self.gists[name := f"{next(self._ids):032x}"] = files
        return f"https://gist.github.com/reporter/{name}"

    def download(self, target):
        self.downloads.append(path := urlsplit(target).path)
        if files := self.gists.get(path.removeprefix(f"{PREFIX}/gists/")):
            shown = {name: self._gist_file(name, text.encode()) for name, text in files.items()}
            return Answer(200, body(models.GistSimple, truncated=False) | {"files": shown})
        return self.public.get(path, Answer(404))

    def _gist_file(self, name, content):
        self.public[raw := f"/gist/raw/{name}"] = Answer(200, content)
        cut = {"truncated": len(content) > GIST_BYTES, "content": content[:GIST_BYTES].decode()}
        return {"filename": name, "size": len(content), "raw_url": f"{self.site}{raw}", **cut}

    def bot_comments(self, issue):
        mine = (each for each in list(self.comments.values()) if each["login"].startswith("trimton"))
        return [each["body"] for each in mine if each["issue"] == issue]

    def count(self, method):
        return sum(call.method == method and "/comments" in call.path and not call.is_reaction for call in self.calls)

    def answer(self, method, target, bearer, payload):
        url = urlsplit(target)
        assert url.path.startswith(PREFIX), target
        path = url.path.removeprefix(PREFIX)
        self.calls.append(call := Call(method, path))
        faults = self.faults["reaction" if call.is_reaction else method]

        def proceed():
            return self._route(method, path, parse_qs(url.query), self._login(bearer), payload)

        if not faults:
            return proceed()
        fault = faults.popleft()
        return fault(proceed) if callable(fault) else fault

    def _login(self, bearer):
        with suppress(jwt.PyJWTError, TypeError):
            claims = jwt.decode(bearer, self.app_key, ["RS256"], issuer=APP_ID, options={"require": ["iat", "exp"]})
            assert claims["exp"] - time.time() <= 600
            return "app"
        return {TOKEN: "trimton-user", INSTALLATION_TOKEN: "trimton-app[bot]"}.get(bearer)

    def _route(self, method, path, query, login, payload):
        if not login:
            return error(401, "Bad credentials")
        if place := re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", path):
            if place[1].lower() not in (REPOSITORY, self.name):
                return error(404, "Not Found")
            if place[1].lower() != self.name:
                return error(301, "Moved Permanently", location=f"{self.url}{NUMBERED}{place[2]}")
            path = NUMBERED + place[2]
        parts = [method, *path.replace(NUMBERED, "/repo").strip("/").split("/")]
        return self._for_the_app(parts) if login == "app" else self._for_an_account(parts, query, login, payload)

    def _for_the_app(self, parts):
        match parts:
            case ["GET", "app"]:
                return Answer(200, body(models.Integration, slug="trimton-app"))
            case ["GET", "repo", "installation"]:
                return Answer(200, body(models.Installation, id=9))
            case ["POST", "app", "installations", "9", "access_tokens"]:
                return Answer(201, body(models.InstallationToken, token=INSTALLATION_TOKEN))
        raise AssertionError(f"An app's own token cannot {parts}")

    def _for_an_account(self, parts, query, login, payload):
        match parts:
            case ["GET", "user"] if not login.endswith("[bot]"):
                return Answer(200, body(models.PublicUser, login=login))
            case ["GET", "repo"]:
                return Answer(200, body(models.FullRepository, full_name=self.name))
            case ["GET", "repo", "collaborators", user, "permission"]:
                if user not in self.permissions:
                    return error(404, f"{user} is not a user")
                return Answer(200, body(models.RepositoryCollaboratorPermission, permission=self.permissions[user]))
            case ["GET", "repo", "issues"]:
                assert query["state"] == ["all"]
                theirs = [
                    n for n, each in self.issues.items() if [each["login"]] == query.get("creator", [each["login"]])
                ]
                return Answer(200, [self.issue(number) for number in reversed(theirs)])
            case ["POST", "repo", "issues"]:
                given = check(models.ReposOwnerRepoIssuesPostBody, json.loads(payload))
                assert 0 < len(given["title"]) <= 256
                self.issues[number := 100 + len(self.issues)] = given | {"login": login, "state": "open"}
                return Answer(201, self.issue(number))
            case ["PATCH", "repo", "issues", number]:
                assert check(models.ReposOwnerRepoIssuesIssueNumberPatchBody, json.loads(payload)) == {"state": "open"}
                self.issues[int(number)] |= {"state": "open", "state_reason": "reopened", "closed_at": None}
                return Answer(200, self.issue(int(number)))
            case ["GET", "repo", "issues", issue, "comments"]:
                return self._page(int(issue), int(query.get("page", [1])[0]))
            case ["POST", "repo", "issues", issue, "comments"]:
                text = _text(models.ReposOwnerRepoIssuesIssueNumberCommentsPostBody, payload)
                return Answer(201, self._shown(self.add_comment(int(issue), login, text)))
            case ["PATCH", "repo", "issues", "comments", number]:
                return self._edit(int(number), login, payload)
            case ["GET", "repo", "issues", "comments", number]:
                return (
                    Answer(200, self._shown(int(number))) if int(number) in self.comments else error(404, "Not Found")
                )
            case ["POST", "repo", "issues", "comments", number, "reactions"]:
                return self._react(int(number), payload)
        raise AssertionError(f"The bot must not {parts}")

    def _react(self, number, payload):
        content = check(models.ReposOwnerRepoIssuesCommentsCommentIdReactionsPostBody, json.loads(payload))["content"]
        status = 200 if content in self.reactions[number] else 201
        self.reactions[number].add(content)
        return Answer(status, body(models.Reaction, content=content))

    def _page(self, issue, page):
        numbers = [number for number, each in list(self.comments.items()) if each["issue"] == issue]
        following = f'<{self.url}{NUMBERED}/issues/{issue}/comments?page={page + 1}>; rel="next"'
        shown = [self._shown(number) for number in numbers[30 * page - 30 : 30 * page]]
        return Answer(200, shown, {"Link": following} if len(numbers) > 30 * page else {})

    def _edit(self, number, login, payload):
        if number not in self.comments:
            return error(404, "Not Found")
        assert self.comments[number]["login"] == login, "The bot edited someone else's comment"
        self.comments[number]["body"] = _text(models.ReposOwnerRepoIssuesCommentsCommentIdPatchBody, payload)
        self.history[number].append(self.comments[number]["body"])
        return Answer(200, self._shown(number))

    def _shown(self, number):
        comment = self.comments[number]
        url = f"https://github.com/{self.name}/issues/{comment['issue']}#issuecomment-{number}"
        return body(models.IssueComment, id=number, html_url=url, body=comment["body"], user=_user(comment["login"]))


def _user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _text(model, payload):
    text = check(model, json.loads(payload))["body"]
    assert 0 < len(text) <= 65_536
    return text


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        github = self.server.github
        payload = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            assert self.headers["User-Agent"].startswith("trimton/")
            if bearer := self.headers.get("Authorization", "").removeprefix("Bearer "):
                assert self.headers["X-GitHub-Api-Version"] == "2022-11-28"
                answer = github.answer(self.command, self.path, bearer, payload)
            else:
                assert self.command == "GET"
                answer = github.download(self.path)
        except Exception as violation:
            github.violations.append(violation)
            answer = Answer(400)
        if answer:
            with suppress(ConnectionError):
                self._send(answer)

    def _send(self, answer):
        content = b"<html>Unicorn!</html>" if answer.body is None else answer.body
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": str(len(content)), **answer.headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _serve

    def log_message(self, *_):
        pass
