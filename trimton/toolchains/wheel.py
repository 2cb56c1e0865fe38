"""A wheel of Triton in a file."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from trimton.model.errors import BadInput
from trimton.model.toolchain import is_release
from trimton.toolchains import pip
from trimton.toolchains.builds import CODE, DISTRIBUTIONS, ID_CHARACTERS, is_published, record_hash, record_of
from trimton.toolchains.interpreters import Interpreter, this_interpreter
from trimton.toolchains.source import Source, fits, interpreter_for
from trimton.toolchains.watcher import Watcher

PACKAGE = "triton/"


@dataclass(frozen=True)
class Wheel(Source):
    path: Path
    distribution: str
    tags: frozenset[Tag]

    def interpreter(self) -> Interpreter:
        return interpreter_for(self.tags, self.version)

    def install(self, target: Path, interpreter: Interpreter, scratch: Path, watcher: Watcher) -> None:
        wanted = Requirement(f"{self.distribution} @ {self.path.as_uri()}")
        pip.install([wanted], lambda _: False, target, interpreter, scratch, watcher, subject=f"Triton {self.version}")


def read_wheel(path: Path) -> Wheel:
    try:
        name, number, _, tags = parse_wheel_filename(path.name)
        with zipfile.ZipFile(path) as archive:
            if f"{PACKAGE}__init__.py" not in archive.namelist():
                raise BadInput(f"{path.name} holds no `triton` package.")
            members = [each for each in archive.infolist() if each.filename.startswith(PACKAGE)]
            checksums = sorted((each.filename, each.file_size, each.CRC) for each in members)
            identity, version = hashlib.sha256(repr(checksums).encode()).hexdigest()[:ID_CHARACTERS], str(number)
            if is_release(version) and not is_published(version, _hashes(archive)):
                version += f"+local{identity}"
            built = datetime(*max(each.date_time for each in members))
    except InvalidWheelFilename:
        example = "triton-3.6.0-cp311-cp311-linux_x86_64.whl"
        raise BadInput(f"{path.name} is not named as a wheel is. Give it back its name, such as {example}.") from None
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise BadInput(f"{path.name} cannot be read as a wheel: {getattr(error, 'strerror', None) or error}.") from None
    return Wheel(version, identity, built, path.absolute(), name, tags)


def wheels_in(folder: Path) -> list[Path]:
    """Triton's, there or one folder down. Of one that was built for several Pythons, the wheel for this one."""
    chosen: dict[object, Path] = {}
    for path in sorted([*folder.glob("*.whl"), *folder.glob("*/*.whl")]):
        if canonicalize_name(path.name.partition("-")[0]) in DISTRIBUTIONS:
            build = (path.parent, *path.name.split("-")[:-3])
            if build not in chosen or _is_for_this_python(path):
                chosen[build] = path
    return list(chosen.values())


def _is_for_this_python(path: Path) -> bool:
    try:
        return fits(parse_wheel_filename(path.name)[3], this_interpreter())
    except InvalidWheelFilename:
        return False


def _hashes(archive: zipfile.ZipFile) -> dict[str, str]:
    """The compiler's library is too large to read, so the record is believed where the size agrees."""
    about = (each for each in zipfile.Path(archive).iterdir() if each.name.endswith(".dist-info"))
    record = {name: row for each in about for name, row in record_of(PathDistribution(each)).items()}
    hashes = {}
    for member in archive.infolist():
        name = member.filename.removeprefix(PACKAGE)
        if name != member.filename and name.endswith(CODE):
            digest, size = record.get(name, ("", ""))
            is_believed = name.endswith(".so") and size == str(member.file_size)
            hashes[name] = digest if is_believed else record_hash(archive.read(member))
    return hashes
