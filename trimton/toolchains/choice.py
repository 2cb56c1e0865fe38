"""Settles which Triton a report means, where its text alone could not."""

import re
from dataclasses import replace

from trimton.model.case import Environment
from trimton.model.toolchain import build_order, is_release
from trimton.toolchains.named import NamedBuilds
from trimton.toolchains.nightly import NIGHTLY
from trimton.toolchains.pins import pin_of
from trimton.toolchains.releases import installed_release, known_releases, published_releases


def choose_triton(environment: Environment, named: NamedBuilds = NamedBuilds()) -> Environment:  # noqa: B008
    environment = _with_pin_looked_up(environment)
    if not (build := environment.build):
        return environment
    if build in named.sources:
        return replace(environment.revised(build), triton=build, build=None)
    if label := next((label for label, each in named.sources.items() if _is_same(build, each.version)), None):
        sentence = f"The report's Triton, {build}, is among this machine's builds, so it runs as it is."
        return replace(environment.revised(build, sentence), triton=label, build=None)
    if build in (NIGHTLY, "main") and not environment.triton and (label := named.newest.get(NIGHTLY)):
        sentence = f"The report's Triton, {build}, is not a release, so the newest nightly, {label}, is used."
        return replace(environment.revised(build, sentence), triton=label)
    installed = installed_release()
    if installed and _is_same(build, installed):
        sentence = f"Triton {installed} is the one that is installed, so it runs as it is."
        return replace(environment.revised(build, sentence), triton=installed, build=None)
    # A build may be named after a release that is still to come. Offline, that cannot be told.
    newest = (published_releases() if environment.triton else known_releases())[-1:]
    if not newest or (environment.triton and build_order(environment.triton) <= build_order(newest[0])):
        return environment
    sentence = f"The report's Triton, {build}, is not a release, so the newest, {newest[0]}, is used."
    return replace(environment.revised(build, sentence), triton=newest[0])


def _with_pin_looked_up(environment: Environment) -> Environment:
    if not (torch := environment.torch) or not (pin := pin_of(torch)):
        return environment
    sentence = f"No Triton version is given, so {pin} is used: torch {torch} pins it."
    return replace(environment.revised(f"torch {torch}", sentence), triton=pin, torch=None)


def _is_same(build: str, installed: str) -> bool:
    """A commit's hash is cut to seven characters or more."""
    if is_release(installed):
        return False
    commit = re.match(r"commit (\w{7})", build)
    return f"git{commit[1]}" in installed if commit else build_order(build) == build_order(installed)
