"""Which cells a sweep has: from its options, or else from `[tool.trimton]` in pyproject.toml."""

import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from trimton.intake.gpus import named_targets
from trimton.intake.limits import read_file
from trimton.intake.text import decode
from trimton.model.errors import BadInput, CannotRun
from trimton.model.targets import Target
from trimton.toolchains.named import is_build_name, named_builds
from trimton.toolchains.releases import check_release, known_releases

NEWEST = "newest"
CONFIGS = ("all", "first")
_PROJECT_FILE = "pyproject.toml"


@dataclass(frozen=True)
class Configuration:
    gpu: tuple[str, ...] = ()
    triton: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    configs: str = CONFIGS[0]


@dataclass(frozen=True)
class Release:
    asked: str
    label: str | None  # None is the program's own
    builds: tuple[str, ...] = ()  # for `Options`


def project_of(path: Path) -> Path | None:
    """The nearest folder, from `path` up, that has a pyproject.toml."""
    return next((each for each in (path, *path.parents) if os.path.isfile(each / _PROJECT_FILE)), None)  # noqa: PTH113 (a name may be too long)


def read_configuration(project: Path | None) -> Configuration:
    if not project:
        return Configuration()
    file = project / _PROJECT_FILE
    try:
        tools = tomllib.loads(decode(file.name, read_file(file))).get("tool", {})
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{file} is not valid TOML: {error}") from None
    table, place = tools.get("trimton", {}) if isinstance(tools, dict) else {}, f"[tool.trimton] in {file}"
    keys = [each.name for each in fields(Configuration)]
    if not isinstance(table, dict) or table.keys() - set(keys):
        unknown = f", and not {', '.join(sorted(table.keys() - set(keys)))}" if isinstance(table, dict) else ""
        raise BadInput(f"{place} is a table with the keys {', '.join(keys)}{unknown}.")
    if (configs := table.get("configs", CONFIGS[0])) not in CONFIGS:
        raise BadInput(f'configs of {place} is "all" or "first".')

    def strings(key: str) -> tuple[str, ...]:
        value = table.get(key, [])
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(each, str) for each in values):
            raise BadInput(f"{key} of {place} is a list of strings: put each value in quotes.")
        return tuple(values)

    def from_project(name: str) -> str:
        return str(project / name) if not name.startswith("~") and (project / name).exists() and "/" in name else name

    return Configuration(
        strings("gpu"), tuple(map(from_project, split(strings("triton")))), strings("require"), configs
    )


def split(lists: Iterable[str]) -> list[str]:
    return [name.strip() for each in lists for name in each.split(",") if name.strip()]


def targets_named(lists: Sequence[str]) -> list[Target]:
    """Each name must mean a GPU, so that none is dropped."""
    if lists and not split(lists):
        raise BadInput("The list of GPUs is empty.")
    return list({target.name: target for name in split(lists) for target in named_targets(name)}.values())


def releases_named(lists: Sequence[str]) -> list[Release]:
    if lists and not split(lists):
        raise BadInput("The list of Triton releases is empty.")
    return [_release(name) for name in dict.fromkeys(split(lists))] or [Release("own", None)]


def _release(name: str) -> Release:
    if name.lower() in (NEWEST, "latest"):
        if not (known := known_releases()):
            raise CannotRun("The newest Triton is not known: the package index cannot be reached.")
        return Release(NEWEST, known[-1])
    if is_build_name(name):
        whole = str(Path(name).expanduser().resolve()) if Path(name).expanduser().exists() else name
        return Release(Path(name).name, named_builds((whole,)).newest[whole], (whole,))
    return Release(label := check_release(name), label)


def cells_of(
    targets: Sequence[Target], releases: Sequence[Release], shard: tuple[int, int] = (1, 1)
) -> list[tuple[Release, Target]]:
    """A shard's cells are neighbours, so that it fetches few releases."""
    distinct: dict[str | None, Release] = {}
    for release in releases:  # as "newest", a baseline still fits once there is a newer one
        if release.label not in distinct or release.asked == NEWEST:
            distinct[release.label] = release
    cells, (number, count) = [(release, target) for release in distinct.values() for target in targets], shard
    return cells[(number - 1) * len(cells) // count : number * len(cells) // count]


def read_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,6}) ?/ ?(\d{1,6})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise BadInput(f"--shard takes I/N with I from 1 to N, such as 2/4, and not {text[:40]!r}.")
    return int(found[1]), int(found[2])
