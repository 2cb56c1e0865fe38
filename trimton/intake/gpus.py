"""From the name of a GPU, alone or within a text, to the targets to simulate."""

import re
from collections.abc import Iterator
from functools import lru_cache

from trimton.intake import cards
from trimton.intake.mentions import Mention, Standing, lead_in, mentions_in, most_trusted, standing_of
from trimton.model.errors import BadInput
from trimton.model.targets import TARGETS, Target, target_named


def _spaced(pattern: str) -> str:
    return pattern.replace(" ", "[ _-]?")


def _whole(*patterns: str) -> re.Pattern[str]:
    # Only ASCII counts as part of a word, since Chinese and Japanese set names without spaces.
    return re.compile(
        rf"(?:(?<![a-z0-9%$#])|(?<=\b\dx))(?:{'|'.join(patterns)})(?![a-z0-9]|\.\d)", re.IGNORECASE | re.ASCII
    )


_ARCHITECTURE = (
    r"gfx\d{2,3}[0-9a-f]|(?:sm|compute)[ _-]?\d{1,2}\.?\d[af]?|cuda:(?:[7-9]|1[0-4])\d"
    r"|backend=.cuda., arch=\d{2,3}"
    r"|(?:capability|compute[ _]cap|(?<!g)cc(?=[: ]{1,2}(?:[7-9]\.[05-9]|1[012]\.[0137])\b))"
    r"(?:\W{1,4}(?:of|is))?\W{0,6}\d{1,2}(?:\.|, ?)?\d"
)
_KNOWN = [(target, _spaced(pattern)) for target, pattern in (*cards.CARDS, *cards.BARE_NAMES)]
_NAME = _whole(_ARCHITECTURE, *(pattern for _, pattern in _KNOWN), _spaced(cards.UNSIMULATED))
_BARE = _whole(*(pattern for _, pattern in cards.BARE_NAMES))
_SHORT = re.compile("|".join(cards.SHORT_NAMES.values()).upper())
_FAMILIES = [(_whole(_spaced(pattern)), targets) for pattern, targets in cards.AMBIGUOUS.items()]
_OTHER_BACKEND = _whole(_spaced(cards.OTHER_BACKENDS))
_LABEL = re.compile(
    r"(?:\b(?:gpus?|hardware|cards?|accelerator|device[ _]name|marketing name|target)|显卡)"
    r"[\w #()]{0,30}[*_`\"' ]{0,4}[:：=|]|^\W{0,4}device\W{0,3}:|^\| {1,4}\d{1,2} {1,3}(?:nvidia|tesla|quadro)?",  # noqa: RUF001
    re.IGNORECASE,
)
_LABELLED_MODEL = re.compile(r"^[*| -]{0,4}(?i:gpu)(?: \d)?[* ]{0,3}[:|][* ]{0,9}([A-Z].{0,60}\d.{0,20})", re.MULTILINE)
_EXPECTS_CARD = re.compile(r"(?:\b(?:gpu|on|on an?|my|with an?|using an?)|\dx) $|\dx$", re.IGNORECASE)
# Lines that list what torch was built for, or name the processor's own graphics.
_NOT_THE_GPU = re.compile(r"supports cuda capabilities|arch_?list|nvcc architecture|gencode|^model name:", re.I)
# Beside the listed ones: other chips of their families, and the next generations. The release knows if they exist.
_UNLISTED = re.compile(r"sm_(?:88|1[0-4]\d)|gfx(?:94[01]|101[1-3]|103[0-6]|1[1-4]\d\d)")
_MEMORY = re.compile(r"[\d.]+ ?[GM]i?B?", re.IGNORECASE)
MOST_LISTED = 100
_TRADEMARK = re.compile(r"\((?:r|tm)\)|[®™]", re.IGNORECASE)


def named_targets(name: str) -> tuple[Target, ...]:
    """What a flag or a form field means."""
    if number := re.fullmatch(r"(?:cuda:)?((?:[3-9]|1[0-4])\.?\d)[af]?", name.strip().lower()):
        name = f"sm_{number[1]}"
    mentions = find_targets(f"GPU: {' '.join(name.split())}")
    if not mentions:
        raise _unknown(name)
    return tuple(mention.value for mention in mentions)


def left_out_of(names: str) -> Iterator[str]:
    """A sentence for each entry of a list that `named_targets` passes over. A size, as in `H100, 80GB`, is none."""
    for name in map(str.strip, names.split(",")[:MOST_LISTED]):
        try:
            if name and not _MEMORY.fullmatch(name):
                named_targets(name)
        except BadInput:
            yield f'"{name[:40]}" names no GPU that can be simulated, so it was left out.'


def find_targets(text: str, comments: str = "") -> list[Mention[Target]]:
    """The targets to try, best first. Raises where the text names a GPU but leaves no target."""
    text, comments = _TRADEMARK.sub("", text), _TRADEMARK.sub("", comments)
    mentions = most_trusted(mentions_in(_mentions, text, comments))
    simulated = [Mention(target, each.words, each.standing) for each in mentions if (target := _simulated(each.value))]
    if not simulated or simulated[0].standing == Standing.WORKING:
        _refuse_other_backend(text)
        _refuse_family(text)
    if mentions and not simulated:
        raise BadInput(f"{mentions[0].words} cannot be simulated: choose one of {', '.join(TARGETS)}.")
    if not mentions and (labelled := _LABELLED_MODEL.search(text)):
        raise _unknown(labelled[1])
    return simulated


def _simulated(name: str) -> Target | None:
    return target_named(name) if _UNLISTED.fullmatch(name) else TARGETS.get(name)


def without_names(text: str) -> str:
    return _NAME.sub(" ", _TRADEMARK.sub("", text))


def _mentions(text: str) -> Iterator[Mention[str]]:
    for match in _NAME.finditer(text):
        words, before = match[0], lead_in(text, match.start())
        labelled = _LABEL.search(before)
        if _NOT_THE_GPU.search(before) or not (labelled or _stands_alone(words, before)):
            continue
        standing = standing_of(text, match, Standing.LABELLED if labelled else Standing.PROSE)
        yield Mention(_target_name(words.lower()), words, standing)


def _stands_alone(words: str, before: str) -> bool:
    return not _BARE.fullmatch(words) or bool(_SHORT.fullmatch(words) or _EXPECTS_CARD.search(before))


@lru_cache(maxsize=1024)
def _target_name(words: str) -> str:
    """Or, for a card that cannot be simulated, its own name."""
    if words.startswith("gfx"):
        return words
    if re.fullmatch(_ARCHITECTURE, words):
        number = re.sub(r"\D", "", words)
        return "sm_110" if number == "101" else f"sm_{number}"  # CUDA 13 renamed Thor
    return next((target for target, pattern in _KNOWN if re.fullmatch(pattern, words)), words)


def _unknown(name: str) -> BadInput:
    return BadInput(f"Unknown GPU {name[:60]!r}: name a card, such as H100, or one of {', '.join(TARGETS)}.")


def _refuse_other_backend(text: str) -> None:
    if match := _OTHER_BACKEND.search(text):
        raise BadInput(
            f"{match[0]} is an unsupported backend: Trimton simulates NVIDIA and AMD GPUs, so name one of those."
        )


def _refuse_family(text: str) -> None:
    for pattern, targets in _FAMILIES:
        if match := pattern.search(text):
            choices = " or ".join(f"{target} ({TARGETS[target].card})" for target in targets)
            raise BadInput(f"{match[0]} is ambiguous: name the card, or choose {choices}.")
