"""From a version, alone or within a text, to a Triton release."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trimton.intake.mentions import Mention, Standing, lead_in, mentions_in, most_trusted, standing_of
from trimton.intake.tritons import ROW_START, Triton, triton_mentions
from trimton.intake.versions import VERSION, release_of, version_pattern
from trimton.model.errors import BadInput
from trimton.model.toolchain import build_order
from trimton.toolchains.index import OLDEST_RELEASE
from trimton.toolchains.nightly import NIGHTLY
from trimton.toolchains.pins import PINS, nearest_known_torch

_TORCH = version_pattern(r"(?:py)?torch")
# The suffix of a published torch only names its CUDA or ROCm.
_UNRELEASED_TORCH = re.compile(r"dev|a0|rc\d|git|nightly", re.IGNORECASE)
_FLAG = re.compile(rf"(?:triton[ =]*)?{VERSION}", re.IGNORECASE)


class Choice(NamedTuple):
    release: str | None
    assumptions: Sequence[str] = ()
    build: str | None = None  # this and the next are the Environment's
    torch: str | None = None


def named_release(version: str) -> Choice:
    """What a flag or a form field means."""
    if version.strip().lower() == NIGHTLY:
        return Choice(None, build=NIGHTLY)
    match = _FLAG.fullmatch(version.strip())
    if not match:
        raise BadInput(f"{version[:60]!r} is not a Triton release: give a version such as 3.6.0.")
    release = _supported(release_of(match))
    return _nearest(match["version"], release) if match["build"] else Choice(release)


def find_release(text: str, comments: str = "") -> Choice | None:
    """What a text names or implies. The Triton that its torch pins is likelier than one that is said to work."""
    tritons = most_trusted(mentions_in(triton_mentions, text, comments))
    if tritons and tritons[0].standing < Standing.WORKING:
        return _stated(tritons)
    torches = most_trusted(mentions_in(_torch_mentions, text, comments))
    if torches and (not tritons or torches[0].standing < Standing.WORKING) and (pinned := _pinned(torches[0])):
        return pinned
    return _stated(tritons) if tritons else None


def find_torch(text: str, comments: str = "") -> str | None:
    return next((each.value for each in most_trusted(mentions_in(_torch_mentions, text, comments))), None)


def _torch_mentions(text: str) -> Iterator[Mention[str]]:
    for match in _TORCH.finditer(text):
        plain = Standing.LABELLED if ROW_START.fullmatch(lead_in(text, match.start())) else Standing.PROSE
        yield Mention(release_of(match), match["version"], standing_of(text, match, plain))


def _stated(mentions: Sequence[Mention[Triton]]) -> Choice:
    """A version can be run, so it wins over a branch that fails too."""
    first = next((each for each in mentions if each.value.release), mentions[0])
    release, build = first.value.release and _supported(first.value.release), first.value.build
    if not release:
        choice = Choice(None, build=build)
    else:
        choice = _nearest(build, release) if build else Choice(release, [f"Triton {release} was read from the text."])
    others = dict.fromkeys(each.words for each in mentions if each.value.release != release)
    also = [f"The text also names Triton {', '.join(list(others)[:3])}."] if others else []
    return choice._replace(assumptions=[*choice.assumptions, *also])


def _pinned(torch: Mention[str]) -> Choice | None:
    if not (known := nearest_known_torch(torch.value)):
        return None
    release = _supported(PINS[known])
    build = f"the Triton of torch {torch.words}" if _UNRELEASED_TORCH.search(torch.words) else None
    pinning = torch.words if known == torch.value and not build else known
    reason = f"torch {pinning} pins it"
    if known != torch.value:
        reason += f", and the pin of torch {torch.value} is not known"
    assumption = f"No Triton version is given, so {release} is used: {reason}."
    return Choice(release, [assumption], build, None if known == torch.value else torch.value)


def _nearest(build: str, release: str) -> Choice:
    kind = "is a development build" if build[0].isdigit() else "is not a release"
    return Choice(
        release, [f"The report's Triton, {build}, {kind}, so the nearest release, {release}, is used."], build
    )


def _supported(release: str) -> str:
    if build_order(release) < OLDEST_RELEASE:
        raise BadInput(f"Triton {release} is too old: choose {OLDEST_RELEASE} or later.")
    return release
