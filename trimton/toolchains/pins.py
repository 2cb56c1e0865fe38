"""The Triton that each torch requires."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import distributions

from packaging.requirements import Requirement
from packaging.version import Version

from trimton.toolchains.index import CONNECT_SECONDS, REFERENCE_PLATFORMS, remembered
from trimton.toolchains.pip import PIP, pip_environment
from trimton.toolchains.requirements import is_triton

# From the metadata of each torch's Linux wheel, which never changes. For any other torch the index is asked.
_TORCHES = {
    "2.0.0": "2.0.0 2.0.1",
    "2.1.0": "2.1.0 2.1.1 2.1.2",
    "2.2.0": "2.2.0 2.2.1 2.2.2",
    "2.3.0": "2.3.0",
    "2.3.1": "2.3.1",
    "3.0.0": "2.4.0 2.4.1",
    "3.1.0": "2.5.0 2.5.1",
    "3.2.0": "2.6.0",
    "3.3.0": "2.7.0",
    "3.3.1": "2.7.1",
    "3.4.0": "2.8.0",
    "3.5.0": "2.9.0",
    "3.5.1": "2.9.1",
    "3.6.0": "2.10.0 2.11.0",
    "3.7.0": "2.12.0",
    "3.7.1": "2.12.1 2.13.0",
    "3.8.0": "2.14.0 2.14.1",
    "3.9.0": "2.15.0 2.16.0",
}
PINS = {torch: triton for triton, torches in _TORCHES.items() for torch in torches.split()}
# Only the metadata is fetched: from the index, else by ranges of the wheel.
METADATA_ONLY = ("--dry-run", "--no-deps", "--ignore-installed", "--use-feature=fast-deps", "--quiet", "--report=-")


def nearest_known_torch(torch: str) -> str | None:
    return max((known for known in PINS if Version(known) <= Version(torch)), key=Version, default=None)


def pin_of(torch: str) -> str | None:
    """From that torch's own metadata, if it is installed or the index has it."""
    for installed in distributions(name="torch"):
        if Version(installed.version).public == torch and (pin := _pin(installed.requires or ())):
            return pin
    return next(iter(remembered(f"torch-{torch}", lambda: _ask(torch), float("inf"))), None)


def _ask(torch: str) -> tuple[str, ...]:
    wheel = ["--only-binary=:all:", f"--python-version=3.{sys.version_info.minor}", *REFERENCE_PLATFORMS]
    options = [*METADATA_ONLY, *wheel, "--no-cache-dir", "--retries=0", f"--timeout={CONNECT_SECONDS}"]
    command = [*PIP, "install", *options, f"torch==={torch}"]
    environment = {**pip_environment(), "PIP_CONSTRAINT": os.devnull}  # nothing is installed, so none applies
    with suppress(subprocess.SubprocessError, ValueError, LookupError):
        answer = subprocess.check_output(command, stderr=subprocess.DEVNULL, env=environment, timeout=60, text=True)
        pin = _pin(json.loads(answer[answer.index("{\n") :])["install"][0]["metadata"]["requires_dist"])
        return (pin,) if pin else ()
    return ()


def _pin(requirements: Iterable[str]) -> str | None:
    """Since torch 2.14 it is a series, whose first release is the one that torch was published with."""
    tritons = (each for each in map(Requirement, requirements) if is_triton(each.name))
    bounds = (clause for each in tritons for clause in each.specifier if clause.operator in ("==", "~=", ">="))
    versions = (Version(clause.version.removesuffix(".*")) for clause in bounds)
    return next((f"{version.major}.{version.minor}.{version.micro}" for version in versions), None)
