"""Values as people read them. Each is a filter in the templates."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from trimton.model.result import Executed, Status
from trimton.report.document import ResultDocument
from trimton_store.fixes import release_order
from trimton_store.queues import needed_worker
from trimton_store.tables import VERSIONS

LABELS = {
    "llvm_error": "LLVM error",
    "ptxas_error": "ptxas error",
    "needs_gpu": "Needs a GPU",
    "needs_script": "Needs a script",
    "mlir": "MLIR",
    "ptxas": "ptxas",
    "torch": "torch",
    "cuda": "CUDA",
    "rocm": "ROCm",
}
# As the forms name them.
FIELDS = {
    "budget": "Time budget",
    "github_issue": "GitHub issue",
    "gpu": "GPU",
    "pick": "Which failure",
    "q": "Search",
    "requirements": "Packages",
    "triton": "Triton release",
}
EXECUTED = {
    Executed.NONE: "Not executed",
    Executed.INTERPRETER: "Run in the interpreter",
    Executed.GPU: "Run on a real GPU",
}
UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))
MAX_HEADLINE = 200
# What stands before the telling part of a failed assertion: the program, a path, and a C++ function's whole type.
_ASSERTION = re.compile(r"Assertion [`'].*")


def label(word: str) -> str:
    return LABELS.get(word) or word.replace("_", " ").capitalize()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    return next((f"{counted(int(seconds // span), unit)} ago" for unit, span in UNITS if seconds >= span), "just now")


def time_of_day(moment: datetime) -> str:
    day = "" if moment.date() == datetime.now(UTC).date() else f" on {moment:%Y-%m-%d}"
    return f"{moment:%H:%M:%S} UTC{day}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if minutes else f"{rest} s"


def headline(message: str) -> str:
    found = _ASSERTION.search(message)
    line = " ".join((found[0] if found else message).split())
    return line if len(line) <= MAX_HEADLINE else f"{line[:MAX_HEADLINE]}…"


def prose(sentence: str) -> Markup:
    """Sets `code spans` as code. All else stays text."""
    parts = re.split(r"`([^`\n]+)`", sentence)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in enumerate(parts)
    )


def how_run(result: ResultDocument) -> str:
    if result.status is Status.NEEDS_SCRIPT and not result.stats.trials:
        return "None was run"
    executed = result.environment.executed or (Executed.NONE if result.environment.simulated else Executed.GPU)
    return EXECUTED.get(executed) or label(executed)


def how_seen(cited: Iterable[int], result: ResultDocument) -> str:
    """Of the runs that one claim rests on. Empty for a result that lists none."""
    ways = {result.observations[at].executed for at in cited if 0 <= at < len(result.observations)}
    return f"({'; '.join(sorted(EXECUTED.get(way) or label(way) for way in ways))})" if ways else ""


def is_before(release: str | None, other: str | None) -> bool:
    return release_order(release) < release_order(other)


def versions(holder: object) -> dict[str, str]:
    return {name: version for name in VERSIONS if (version := getattr(holder, name))}


def is_address(value: str) -> bool:
    return bool(re.fullmatch(r"https?://[!-~]+", value))


def file_url(repro_id: str, name: str) -> str:
    return f"/cases/{repro_id}/files/{quote(name)}"


def invalid_fields(errors: Iterable[Mapping[str, Any]]) -> str:
    # A field of several types fails once for each.
    first = {next(str(part) for part in each["loc"] if part not in ("query", "path", "body")): each for each in errors}
    return " ".join(f"{FIELDS.get(name) or label(name)}: {each['msg']}." for name, each in first.items())


def in_form_words(message: str) -> str:
    return re.sub(r"^github_issue\b", "The GitHub issue", message)


FILTERS = {
    each.__name__: each
    for each in (
        *(label, counted, ago, time_of_day, duration, headline, prose),
        *(how_run, how_seen, is_before, versions, is_address, file_url, needed_worker),
    )
}
