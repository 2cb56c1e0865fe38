"""The builds that an operator names, by an option or in TRIMTON_BUILDS. A case can only choose among their labels."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trimton.model.errors import BadInput, TrimtonError
from trimton.model.toolchain import build_order, is_release, starts_with_hash
from trimton.toolchains.builds import installed_build
from trimton.toolchains.folder import package_in, read_folder
from trimton.toolchains.nightly import NIGHTLY, newest_nightly
from trimton.toolchains.releases import check_release
from trimton.toolchains.source import Source
from trimton.toolchains.wheel import read_wheel, wheels_in

SETTING = "TRIMTON_BUILDS"
_NUMBER = re.compile(r"v?\d+(\.\d+)*")


@dataclass(frozen=True)
class NamedBuilds:
    sources: Mapping[str, Source] = field(default_factory=dict)  # by label, oldest first. A release has none
    newest: Mapping[str, str] = field(default_factory=dict)  # the label that each name stands for
    problems: tuple[str, ...] = ()  # why some cannot be had


def is_build_name(text: str) -> bool:
    """As opposed to a version."""
    is_path = os.sep in text or text.endswith(".whl") or text.startswith("~") or os.path.lexists(text)
    return text == NIGHTLY or (is_path and not _NUMBER.fullmatch(text))


def named_builds(names: Sequence[str] = ()) -> NamedBuilds:
    """A mistake in `names` raises. One in the setting, which a worker's every job shares, costs only that build."""
    found: dict[str, Sequence[Source]] = {}
    releases = {name: check_release(name) for name in names if not is_build_name(name)}
    problems: list[str] = []
    for name in dict.fromkeys((*names, *filter(None, map(str.strip, os.environ.get(SETTING, "").split(os.pathsep))))):
        try:
            if name not in releases:
                found[name] = list(_sources(name, problems))
        except TrimtonError as error:
            if name in names:
                raise
            problems.append(f"A build in {SETTING} was left out. {error}")
    labels = _labels([source for sources in found.values() for source in sources])
    by_label = {labels[source.id]: source for sources in found.values() for source in sources}
    newest = {name: max((labels[each.id] for each in found[name]), key=build_order) for name in found if found[name]}
    sources = {label: by_label[label] for label in sorted(by_label, key=build_order) if not is_release(label)}
    return NamedBuilds(sources, releases | newest, tuple(problems))


def _sources(name: str, problems: list[str]) -> Iterator[Source]:
    if name == NIGHTLY:
        yield newest_nightly()
        return
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 (Path's own raises on an unknown user)
    try:
        yield from _sources_at(path, problems)
    except OSError as error:
        raise BadInput(f"Cannot read {path.name}: {error.strerror}.") from None


def _sources_at(path: Path, problems: list[str]) -> Iterator[Source]:
    if not path.exists():
        raise BadInput(f"There is no wheel or folder called {path.name} at that path.")
    if not path.is_dir():
        yield read_wheel(path)
    elif package := package_in(path.resolve()):
        yield read_folder(package)
    else:
        wheels, damaged = list[Source](), list[str]()
        for wheel in wheels_in(path):
            try:
                wheels.append(read_wheel(wheel))
            except BadInput as error:  # such as tonight's, which is still being written
                damaged.append(str(error))
        if not wheels:
            raise BadInput(next(iter(damaged), f"The folder {path.name} holds no Triton, and no wheel of it."))
        problems += (f"A wheel was left out. {words}" for words in damaged[:3])
        yield from wheels


def _labels(sources: Sequence[Source]) -> dict[str, str]:
    """By id. A label alone gives a build's order, so where versions do not, the time of the build goes into it."""
    alike = defaultdict(list)
    for source in {source.id: source for source in sources}.values():
        alike[None if is_release(source.version) else build_order(source.version).public].append(source)
    labels = {source.id: source.version for source in alike.pop(None, [])}
    for public, group in alike.items():
        versions = [build_order(source.version) for source in group]
        is_ordered = len(set(versions)) == len(group) and not any(starts_with_hash(each.local) for each in versions)
        form = "%Y%m%d" if len({source.built.date() for source in group}) == len(group) else "%Y%m%d.%H%M%S"
        for source, version in zip(group, versions, strict=True):
            stamped = ".".join(filter(None, [f"{public}+{source.built:{form}}", version.local]))
            labels[source.id] = source.version if is_ordered or len(group) == 1 else stamped
    return _distinct(labels)


def _distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """Two builds of one commit may differ in an edit that was not committed."""
    installed = installed_build() if labels else None
    owners = {installed.label: installed.id} if installed else {}
    return {
        identity: label
        if is_release(label) or owners.setdefault(label, identity) == identity
        else f"{label}{'.' if '+' in label else '+'}local{identity}"
        for identity, label in labels.items()
    }
