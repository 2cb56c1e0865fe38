"""A case's tags and versions: those that were sent as such, and those that its environment's text holds."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from itertools import islice

from trimton.intake.machines import find_machine
from trimton.masking import mask_line
from trimton.model.case import Machine
from trimton.model.errors import BadInput
from trimton_store.tables import VERSIONS, Occurrence, Repro, Tag

MAX_TAGS = 50
MAX_VALUE = 500
MAX_JSON = 100_000
COMMIT, BRANCH, RUN, REPOSITORY = "commit", "branch", "run", "repository"
_NAME = re.compile(r"\w[\w./+@ -]{0,63}")
# Keys of an environment in JSON that say something else than a tag does.
_FIELDS = re.compile(
    r"(triton|gpus?|(py)?torch|python|cuda|rocm|hip|(nvidia|gpu)?[ _.-]?driver)([ _.-]?(version|name))?", re.IGNORECASE
)
_CONTAINERS = ("tags", "labels")
_VERSION = re.compile(r"v?(\d[\w.+-]*)")


def split_tag(text: str) -> tuple[str, str]:
    """`name=value`, `name:value`, or a bare `name`."""
    name, value = [*re.split("[=:]", text, maxsplit=1), ""][:2]
    return name.strip().lower(), value.strip()


def read_tags(texts: Iterable[str]) -> dict[str, str]:
    """Each text holds one a line."""
    tags: dict[str, str] = {}
    for name, value in (split_tag(line) for text in texts for line in text.splitlines() if line.strip()):
        if tags.setdefault(name, value) != value:
            raise BadInput(f"The tag `{name[:64]}` is given two values. Give it one.")
    return tags


def check_tags(tags: Mapping[str, str]) -> None:
    if len(tags) > MAX_TAGS:
        raise BadInput(f"A case has at most {MAX_TAGS} tags.")
    for name, value in tags.items():
        if not _is_tag(name, value):
            raise BadInput(
                f"{name[:64]!r} cannot be a tag. Give NAME or NAME=VALUE: a name of up to 64 letters, digits "
                f"and . _ - / + @, and a printable value of up to {MAX_VALUE} characters."
            )


def describe(repro: Repro, machine: Machine, text: str, given: Mapping[str, str]) -> None:
    """A tag that is given wins over the text."""
    found = dict(islice(((n, v) for n, v in _in_json(text) if n not in given), MAX_TAGS - len(given)))
    tags = {name: _masked(name, value) for name, value in (found | dict(given)).items()}
    repro.environment.tags = {name: tags[name] for name in given} or None
    versions = versions_among(tags)
    for name, version in (asdict(machine) | versions).items():
        setattr(repro, name, version)
    repro.tags.extend(Tag(name=n, value=v, group_id=repro.group_id) for n, v in tags.items() if n not in versions)


def versions_among(tags: Mapping[str, str]) -> dict[str, str]:
    """`rocm=6.2` is a version. A bare `rocm`, or `torch=nightly`, is a tag like any other."""
    return {name: found[1] for name in VERSIONS if (found := _VERSION.fullmatch(tags.get(name, "")))}


def without_repository(text: str, given: Mapping[str, str]) -> dict[str, str]:
    """Where the text names one too, an empty tag overrules it."""
    tags = {name: value for name, value in given.items() if name != REPOSITORY}
    return tags | {name: "" for name, _ in _in_json(text) if name == REPOSITORY}


def describe_stored(repro: Repro) -> None:
    if text := repro.environment.text:
        describe(repro, find_machine(text), text, {})


def tags_by_name(tags: Iterable[Tag]) -> dict[str, str]:
    return {tag.name: tag.value for tag in tags}


def tags_of(repro: Occurrence) -> dict[str, str]:
    return tags_by_name(repro.tags)


def _masked(name: str, value: str) -> str:
    """It is the name that shows some values to be secrets."""
    return mask_line(f"{name}={value}").partition("=")[2][:MAX_VALUE]


def _is_tag(name: str, value: str) -> bool:
    return bool(_NAME.fullmatch(name)) and len(value) <= MAX_VALUE and value.isprintable()


def _in_json(text: str) -> Iterator[tuple[str, str]]:
    try:
        data = json.loads(text.removeprefix("\ufeff")) if len(text) <= MAX_JSON else None
    except (ValueError, RecursionError):
        return
    if isinstance(data, dict):
        yield from ((name, value) for name, value in _leaves(data) if _is_tag(name, value))


def _leaves(data: Mapping[str, object], path: str = "") -> Iterator[tuple[str, str]]:
    for key, value in data.items():
        name, holds_tags = f"{path}{key.strip().lower()}", key.lower() in _CONTAINERS
        if value in (None, "") or _FIELDS.fullmatch(key):
            continue
        if isinstance(value, dict):
            yield from () if path.count(".") > 1 else _leaves(value, path if holds_tags else f"{name}.")
        elif isinstance(value, list):
            words = [str(each) for each in value if isinstance(each, str | int | float)]
            yield from map(split_tag, words) if holds_tags else [(name, ",".join(words))] * bool(words)
        else:
            yield name, value.strip() if isinstance(value, str) else json.dumps(value)
