"""Suspects: by the file that a commit touches and then, among equals, by its subject."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from trimton.bisect.commits.clues import Clues
from trimton.bisect.commits.log import Commit, Log, Span
from trimton.model.boundary import Clue, Suspect, Turn

MOST_SUSPECTS = 5
SUBJECT_CHARACTERS = 120
# On the scale of a shared word, which counts the logarithm of its rarity: about 4 for one in fifty subjects.
CLAIMS_A_FIX = 3
BESIDE_THE_POINT = -4
EACH_FILE_OUTWARDS = -1

_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z]+\d*")
_ENDING = re.compile(r"(?<=...)(ations?|ions?|ing|ers?|ed|es|e|s)$")
_FILLERS = frozenset({"the", "and", "for", "not", "with", "this", "that", "when", "from", "triton", "mlir", "gpu"})
_FIX = re.compile(r"\b(fix|crash|assert|segfault|bug|handle|avoid|guard|prevent|do not|don't)", re.IGNORECASE)
_NO_CHANGE = re.compile(r"\bNFC\b|\[(docs?|tests?|ci|tutorials?|proton)\]|\btypo", re.IGNORECASE)
_AMD = re.compile(r"\bAMD|\bgfx\d|\b[CR]DNA", re.IGNORECASE)
_NVIDIA = re.compile(r"\bNVIDIA|\bBlackwell|\bHopper|\bNVWS", re.IGNORECASE)


def rank(log: Log, span: Span, clues: Clues, turn: Turn) -> tuple[Suspect, ...]:
    shared = _shared_words(span.commits, clues.text)
    scores = {each: sum(shared[each]) + _promise(each.subject, clues, turn) for each in span.commits}
    found: dict[Commit, Suspect] = {}
    for clue, paths in _tiers(log, span, clues):
        nearest: dict[str, int] = {}
        for depth, path in enumerate(paths):
            nearest = dict.fromkeys(log.touching(span, path), depth) | nearest
        tier = {each: nearest[each.hash] for each in span.commits if each.hash in nearest and each not in found}
        for commit in sorted(tier, key=lambda each: -scores[each] - EACH_FILE_OUTWARDS * tier[each]):
            found[commit] = _suspect(commit, clue, paths[tier[commit]])
        if len(found) >= MOST_SUSPECTS:
            return tuple(found.values())[:MOST_SUSPECTS]
    # So rare together that not one subject of them all would have them by chance.
    rare = math.log(max(len(span.commits), 1))
    telling = (each for each in span.commits if len(shared[each]) > 1 and min(scores[each], sum(shared[each])) > rare)
    for commit in sorted(telling, key=lambda each: -scores[each]):
        found.setdefault(commit, _suspect(commit, Clue.SUBJECT, None))
    return tuple(found.values())[:MOST_SUSPECTS]


def _tiers(log: Log, span: Span, clues: Clues) -> Iterator[tuple[Clue, Sequence[str]]]:
    yield Clue.FAILING_FILE, clues.files[:1]
    yield Clue.STACK, clues.files[1:]
    if clues.passes:  # the pass may be new, or gone
        yield Clue.PASS, clues.pass_paths(log.files(span.tip)) or clues.pass_paths(log.files(span.base))


def _shared_words(commits: Sequence[Commit], text: str) -> dict[Commit, list[float]]:
    """The weight of each word that a subject has in common with `text`."""
    wanted = _words(text)
    subjects = {each: _words(each.subject) & wanted for each in commits}
    counts = Counter(word for words in subjects.values() for word in words)
    return {each: sorted(math.log(len(commits) / counts[word]) for word in words) for each, words in subjects.items()}


def _words(text: str) -> set[str]:
    words = {word.lower() for word in _WORD.findall(text) if len(word) > 2}
    return {_ENDING.sub("", word) for word in words - _FILLERS}


def _promise(subject: str, clues: Clues, turn: Turn) -> int:
    ours, theirs = (_AMD, _NVIDIA) if clues.is_amd else (_NVIDIA, _AMD)
    is_elsewhere = theirs.search(subject) and not ours.search(subject)
    if is_elsewhere or (turn is Turn.FIXED and _NO_CHANGE.search(subject)):  # a clean-up does break things
        return BESIDE_THE_POINT
    return CLAIMS_A_FIX if turn is Turn.FIXED and _FIX.search(subject) else 0


def _suspect(commit: Commit, clue: Clue, file: str | None) -> Suspect:
    return Suspect(commit.hash, plain_subject(commit.subject), commit.pull_request, clue, file)


def plain_subject(subject: str) -> str:
    """Wherever it is pasted, it names nobody and refers to no issue."""
    subject = re.sub(
        r"\s*\(#\d+\)|https?://\S+|\S*@[\w.-]+|[\x00-\x1f\x7f-\x9f`]", "", subject[: 10 * SUBJECT_CHARACTERS]
    )
    subject = " ".join(re.sub(r"(#|\bGH-)(?=\d)", " ", subject, flags=re.IGNORECASE).split())
    return subject if len(subject) <= SUBJECT_CHARACTERS else f"{subject[: SUBJECT_CHARACTERS - 1]}…"
