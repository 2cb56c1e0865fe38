"""The newest nightly build on the index that TRIMTON_NIGHTLY_INDEX names."""

import hashlib
import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from trimton.model.errors import BadInput, CannotRun
from trimton.model.toolchain import is_release, starts_with_hash
from trimton.toolchains import index, pip
from trimton.toolchains.builds import DISTRIBUTIONS, ID_CHARACTERS
from trimton.toolchains.interpreters import Interpreter, this_interpreter
from trimton.toolchains.pins import METADATA_ONLY
from trimton.toolchains.requirements import is_triton
from trimton.toolchains.source import Source
from trimton.toolchains.watcher import Watcher

NIGHTLY = "nightly"
SETTING = "TRIMTON_NIGHTLY_INDEX"
FRESH_SECONDS = 3600
_OPTIONS = ("--pre", "--only-binary=:all:", "--no-cache-dir", "--retries=0", f"--timeout={index.CONNECT_SECONDS}")


@dataclass(frozen=True)
class Nightly(Source):
    number: str  # as the index has it
    url: str = field(repr=False)  # it may hold a password

    def interpreter(self) -> Interpreter:
        return this_interpreter()

    def install(self, target: Path, interpreter: Interpreter, scratch: Path, watcher: Watcher) -> None:
        subject, settings = f"Triton {self.version}", _only(self.url)
        for name in DISTRIBUTIONS:
            with suppress(pip.Unsatisfiable):
                wanted = [Requirement(f"{name}==={self.number}")]
                return pip.install(wanted, lambda _: False, target, interpreter, scratch, watcher, subject, settings)
        raise CannotRun(f"The index in {SETTING} has no wheel of {subject} for this Python and machine.")


def newest_nightly() -> Nightly:
    if not (url := os.environ.get(SETTING, "").strip()):
        raise BadInput(f"Set {SETTING} to the URL of a package index that has nightly wheels of Triton.")
    if "://" not in url:
        url = Path(url).expanduser().absolute().as_uri()
    name = f"nightly-{_digest(url)}-3.{sys.version_info.minor}"
    if not (found := index.remembered(name, lambda: _pinned_by_torch(url) or _highest(url), FRESH_SECONDS)):
        raise CannotRun(f"The index in {SETTING} cannot be reached, or has no Triton for this Python and machine.")
    number, identity = found[0], _digest(url + found[0])
    version = f"{number}+local{identity}" if is_release(number) else number
    return Nightly(version, identity, datetime.now(UTC).replace(tzinfo=None), number, url)


def _pinned_by_torch(url: str) -> tuple[str, ...]:
    """PyTorch's nightlies of Triton differ only in a commit's hash, which has no order. Those of torch have a date."""
    with suppress(subprocess.SubprocessError, ValueError, LookupError):
        answer = _ask(url, "install", *METADATA_ONLY, "torch")
        needs = map(Requirement, json.loads(answer[answer.index("{\n") :])["install"][0]["metadata"]["requires_dist"])
        pins = (pin.version for each in needs if is_triton(each.name) for pin in each.specifier if pin.operator == "==")
        return tuple(str(Version(pin)) for pin in pins if not is_release(pin))[:1]
    return ()


def _highest(url: str) -> tuple[str, ...]:
    for name in DISTRIBUTIONS:
        with suppress(subprocess.CalledProcessError):
            versions = json.loads(_ask(url, "index", "versions", "--json", name).splitlines()[-1])["versions"]
            *older, newest = sorted(set(map(Version, versions)))
            if any(each.public == newest.public and starts_with_hash(each.local) for each in older):
                raise BadInput(
                    f"The builds of {newest.public} on the index in {SETTING} differ only in a hash, so none is the "
                    "newest. Put a date into their versions, or name a folder of their wheels."
                )
            return (str(newest),)
    return ()


def _ask(url: str, *arguments: str) -> str:
    environment = {**pip.pip_environment(), **_only(url)}
    try:
        command = [*pip.PIP, *arguments, *_OPTIONS]
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, env=environment, timeout=60, text=True)
    except subprocess.TimeoutExpired:
        raise CannotRun(f"The index in {SETTING} did not answer in time.") from None


def _only(url: str) -> dict[str, str]:
    """No other index may supply a namesake. pip ignores an empty variable, and reads a blank one as an empty list."""
    others = {"PIP_EXTRA_INDEX_URL": " ", "PIP_FIND_LINKS": " ", "PIP_NO_INDEX": "0", "PIP_CONSTRAINT": os.devnull}
    return {"PIP_INDEX_URL": url, **others}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:ID_CHARACTERS]
