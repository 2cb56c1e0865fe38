"""GitHub's side of the webhook."""

import hmac
import itertools
import json
import uuid
from datetime import UTC, datetime

from tests.github.bodies import body, models
from tests.github.fake import REPOSITORY, TOKEN
from tests.scripts import BAD_RANGE

SECRET = "a secret for the webhook"
MACHINE = "Triton version: 3.6.0\r\nGPU: H100"

_comment_ids = itertools.count(2**34)


def github_settings(github):
    return {
        "github_api_url": github.url,
        "github_token": TOKEN,
        "github_repos": f"acme/other, {REPOSITORY.title()}",
        "github_webhook_secret": SECRET,
    }


def issue_url(number=1, repository=REPOSITORY):
    return f"https://github.com/{repository}/issues/{number}"


def issue_text(script=BAD_RANGE, machine=MACHINE):
    """With the line ends that GitHub's editor sends."""
    return f"### Describe the bug\n\nIt fails.\n\n```python\n{script}```\n\n".replace("\n", "\r\n") + machine


def comment_event(comment="/minimize", text=None, *, user="maintainer", issue=1, repository=REPOSITORY, title="A bug"):
    return body(
        models.WebhookIssueCommentCreated,
        comment={"id": next(_comment_ids), "body": comment, "user": {"login": user}, "author_association": "MEMBER"},
        issue={
            "number": issue,
            "html_url": issue_url(issue, repository),
            "title": title,
            "user": {"login": "reporter"},
            "body": issue_text() if text is None else text or None,
        },
        repository={"full_name": repository},
        sender={"login": user},
    )


def issue_event(github, number, action, reason=None):
    """Closes or reopens an issue that the bot opened, and gives the event for it."""
    moment, is_closed = datetime.now(UTC).isoformat(), action == "closed"
    state = {
        "state": "closed" if is_closed else "open",
        "state_reason": reason,
        "closed_at": moment if is_closed else None,
    }
    github.issues[number] |= state
    issue = {name: github.issue(number)[name] for name in ("id", "number", "html_url")} | state | {"updated_at": moment}
    model = models.WebhookIssuesClosed if is_closed else models.WebhookIssuesReopened
    return body(model, issue=issue, repository={"full_name": REPOSITORY}, sender={"login": "maintainer"})


def send(client, event, *, secret=SECRET, kind="issue_comment", delivery=None, **headers):
    content = event if isinstance(event, bytes) else json.dumps(event).encode()
    signed = {
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), content, "sha256").hexdigest(),
        "X-GitHub-Event": kind,
        "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
        "Content-Type": "application/json",
    }
    return client.post("/webhooks/github", content=content, headers=signed | headers)


def command(bot, *arguments, **details):
    """Gives the id of the comment."""
    event = comment_event(*arguments, **details)
    assert send(bot.client, event).status_code == 202
    bot.work()
    return event["comment"]["id"]
