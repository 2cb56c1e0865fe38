"""How far to trust each place where a text names a release or a GPU."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Generic, TypeVar

T = TypeVar("T")

# Looking only this far back keeps the work linear in a text that is one long line.
_REACH = 120
_MAX_MENTIONS = 2000
_WORKS = re.compile(
    r"(?:(?<!not )(?<!n't )(?<!longer )\b(?:work(?:s|ed|ing)|pass(?:es|ed)|fine|ok|compiles|fixed)|\bbut not|\bunlike"
    r"|\bup(?:grad|dat)\w{1,3}(?: triton)? from(?!.* to ))\b",
    re.IGNORECASE,
)
_THEN_WORKS = re.compile(r",? (?:it |still |also )?(?:work(?:s|ed)|passes|(?:is|was|runs) (?:fine|ok))\b", re.I)
_CLAUSE_END = re.compile(
    r"[.;!?)] |\), |\b(?:but(?! not)|while|whereas|however|fail|crash|break|broke|error|after)", re.I
)


class Standing(IntEnum):
    LABELLED = 0  # "GPU: A100", or a row of `pip list`
    PROSE = 1
    WORKING = 2  # "it works on an A100": not where the failure is


@dataclass(frozen=True)
class Mention(Generic[T]):
    value: T
    words: str
    standing: Standing


def lead_in(text: str, position: int) -> str:
    """What precedes a position on its line."""
    return text[max(0, position - _REACH) : position].rpartition("\n")[2]


def is_said_to_work(before: str) -> bool:
    return bool(_WORKS.search(_CLAUSE_END.split(before)[-1]))


def is_then_said_to_work(text: str, position: int) -> bool:
    return bool(_THEN_WORKS.match(text, position))


def most_trusted(mentions: Iterable[Mention[T]]) -> list[Mention[T]]:
    """The first mention of each value, among those of the best standing."""
    by_standing: dict[Standing, dict[T, Mention[T]]] = {}
    for mention in islice(mentions, _MAX_MENTIONS):
        by_standing.setdefault(mention.standing, {}).setdefault(mention.value, mention)
    return list(by_standing[min(by_standing)].values()) if by_standing else []
