"""Which Triton a folder holds. A source build calls itself by a release's number, so its files must tell."""

import base64
import csv
import hashlib
import importlib.metadata
import importlib.util
import os
import re
import sys
from collections.abc import Iterator, Mapping
from importlib.metadata import Distribution
from pathlib import Path

from trimton.model.toolchain import Build, is_release
from trimton.toolchains.cache import entries_folder
from trimton.toolchains.checkout import is_at_commit

# The names under which the `triton` package is distributed.
DISTRIBUTIONS = ("triton", "triton-rocm", "triton-nightly", "pytorch-triton", "pytorch-triton-rocm")
ID_CHARACTERS = 8
CODE = (".py", ".so")
_DECLARED = re.compile(r"""^__version__ = ['"]([\w.+]+)['"]""", re.MULTILINE)

Record = Mapping[str, tuple[str, str]]  # the hash and size of each file of code, by its path from `triton/`


def installed_build() -> Build | None:
    package = installed_package()
    return build_at(package) if package else None


def installed_package() -> Path | None:
    spec = importlib.util.find_spec("triton")
    return Path(spec.origin).parent if spec and spec.origin and spec.submodule_search_locations else None


def package_of(build: Build) -> Path | None:
    return build.folder / "triton" if build.folder else installed_package()


def fetched_build(release: str, entry: Path) -> Build:
    return Build(release, _fetched_id(entry), entry)


def build_at(package: Path, is_installed: bool = True) -> Build | None:
    """`package` is the `triton` folder itself. None where nothing gives its version.

    One that is not installed may have been unpacked from any wheel, so its tags do not make it a release.
    """
    beside = distributions_in([str(package.parent)])
    record = {name: row for each in beside for name, row in record_of(each).items()}
    hashes = dict(_hashes(package, record))
    identity = _id(hashes)
    for each in beside:
        own = _recorded_hashes(each)
        is_intact = own and own.items() <= hashes.items()
        if is_intact and ((is_installed and _is_from_an_index(each)) or is_published(each.version, own)):
            return Build(each.version, identity)
    if not (version := _version(package, beside)):
        return None
    return Build(f"{version}+local{identity}" if is_release(version) else version, identity)


def distributions_in(path: list[str]) -> list[Distribution]:
    found = (importlib.metadata.distributions(name=name, path=path) for name in DISTRIBUTIONS)
    return [each for named in found for each in named if "Version" in each.metadata]


def _version(package: Path, beside: list[Distribution]) -> str | None:
    """After a checkout of another commit, an editable install's record is out of date."""
    declared = _DECLARED.search((package / "__init__.py").read_text(errors="replace"))
    editable = (each for each in distributions_in(sys.path) if not record_of(each))
    recorded = (each.version for each in (*beside, *editable))
    if not declared:
        return next(recorded, None)
    current = (version for version in recorded if is_at_commit(package.parent.parent, version) is not False)
    return next((version for version in current if version.startswith(declared[1])), declared[1])


def _is_from_an_index(distribution: Distribution) -> bool:
    """A wheel that was built where it is installed is tagged `linux`, which PyPI does not take."""
    return not distribution.read_text("direct_url.json") and "manylinux" in (distribution.read_text("WHEEL") or "")


def is_published(version: str, hashes: Mapping[str, str]) -> bool:
    """A wheel in a file may still be the published one, which only a fetched copy can show."""
    entries = (entry for entry in entries_folder().glob("*") if entry.name.startswith(f"triton-{version}-"))
    return _id(hashes) in map(_fetched_id, entries)


def _fetched_id(entry: Path) -> str:
    return _id(
        {name: digest for each in distributions_in([str(entry)]) for name, digest in _recorded_hashes(each).items()}
    )


def record_of(distribution: Distribution) -> Record:
    rows = (row for row in csv.reader((distribution.read_text("RECORD") or "").splitlines()) if len(row) == 3)
    return {
        path.removeprefix("triton/"): (digest, size)
        for path, digest, size in rows
        if path.startswith("triton/") and path.endswith(CODE)
    }


def _recorded_hashes(distribution: Distribution) -> dict[str, str]:
    return {name: digest for name, (digest, _) in record_of(distribution).items()}


def _hashes(package: Path, record: Record) -> Iterator[tuple[str, str]]:
    for folder, inner, names in os.walk(package, followlinks=True):  # a checkout links to its backends
        inner[:] = [name for name in inner if name not in ("__pycache__", "include")]
        for path in (Path(folder, name) for name in names if name.endswith(CODE)):
            if path.is_file():
                name = path.relative_to(package).as_posix()
                is_library = path.suffix == ".so"
                yield name, _library_hash(path, record.get(name)) if is_library else record_hash(path.read_bytes())


def record_hash(content: bytes) -> str:
    """As a wheel's RECORD spells it."""
    return f"sha256={base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip('=')}"


def _library_hash(path: Path, recorded: tuple[str, str] | None) -> str:
    """The compiler's library is half a gigabyte, too much to read at each run."""
    stat = path.stat()
    return recorded[0] if recorded and recorded[1] == str(stat.st_size) else f"{stat.st_size}@{stat.st_mtime_ns}"


def _id(hashes: Mapping[str, str]) -> str:
    return hashlib.sha256(repr(sorted(hashes.items())).encode()).hexdigest()[:ID_CHARACTERS]
