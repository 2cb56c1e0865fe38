"""The search for a smaller program that fails the same way. It knows nothing of Python or MLIR.

The result is what trying candidates one by one would give. Parallel trials only look ahead, so neither the number
of jobs nor their timing changes it.
"""

import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import Generic, Protocol, Self, TypeVar

from trimton.model.records import PassStats
from trimton.reduce.edit import Edit, first_compatible


class Reducible(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def size(self) -> tuple[int, ...]: ...

    @property
    def length(self) -> int:
        """In the units that a person counts."""

    def edited(self, edits: Sequence[Edit]) -> Self | None:
        """In canonical form, or None where the result is not worth a trial."""


P = TypeVar("P", bound=Reducible)


class Judge(Protocol[P]):
    def first_failing(self, candidates: Iterator[P]) -> tuple[int, P] | None:
        """The first candidate that fails the same way, with its position."""

    def is_valid(self, program: P) -> bool:
        """Whether it still compiles on the control."""


@dataclass(frozen=True)
class Pass(Generic[P]):
    edits: Callable[[P], Iterable[Edit]]
    bulk: bool = False  # most of its edits hold, so all are tried at once first
    may_grow: bool = False  # it opens the way for others; it must run out of edits by itself

    @property
    def name(self) -> str:
        return self.edits.__name__

    def reversed(self) -> "Pass[P]":
        return replace(self, edits=wraps(self.edits)(lambda program: list(self.edits(program))[::-1]))


@dataclass(frozen=True)
class Schedule(Generic[P]):
    opening: Sequence[Pass[P]]  # run once
    tiers: Sequence[Sequence[Pass[P]]]  # a tier runs only when those before it have nothing left
    closing: Sequence[Pass[P]] = ()  # run once
    # A result this long may be stuck on an early choice, so the tiers run once more, with each pass's edits reversed.
    restarts_from: int | None = None


class Search(Generic[P]):
    def __init__(self, start: P, judge: Judge[P], on_win: Callable[[P, str], None] = lambda *_: None) -> None:
        self.history = [start]
        self.broken_passes: dict[str, Exception] = {}
        self.stats: defaultdict[str, PassStats] = defaultdict(PassStats)
        self._judge = judge
        self._on_win = on_win
        self._valid_up_to = 1
        self._checks_every_win = False
        self._failed: set[Hashable] = set()

    @property
    def current(self) -> P:
        return self.history[-1]

    def run(self, schedule: Schedule[P]) -> None:
        self._sweep(schedule.opening)
        opened = list(self.history)
        self._settle(schedule.tiers)
        if schedule.restarts_from and schedule.restarts_from <= self.current.length < opened[-1].length:
            self._restart(opened, schedule.tiers)
        self._sweep(schedule.closing)

    def _settle(self, tiers: Sequence[Sequence[Pass[P]]]) -> None:
        # An edit that failed is left alone until all else is done, then gets another chance on the smaller program.
        self._descend(tiers)
        swept = None
        while self.current is not swept:
            swept = self.current
            self._failed.clear()
            self._descend(tiers)

    def _restart(self, history: list[P], tiers: Sequence[Sequence[Pass[P]]]) -> None:
        """In a search of its own, so that this one's result stands until a better one is found."""
        other = Search(history[0], self._judge)
        other.history, other._valid_up_to, other.stats = history, len(history), self.stats
        other._descend([[step.reversed() for step in tier] for tier in tiers])
        if other.current.length < self.current.length:
            self.history, self._valid_up_to = other.history, len(other.history)
            self._on_win(self.current, "restart")
            self._failed.clear()
            self._settle(tiers)

    def resume(self, history: Sequence[P]) -> None:
        """Takes up an earlier search of the same start, as far as that is valid now."""
        self.history = list(history)
        self.retreat_to_valid()
        self._checks_every_win = len(self.history) < len(history)

    def retreat_to_valid(self) -> None:
        """Goes back to the last program that compiles on the control, taking validity to be lost only once."""
        low, high = self._valid_up_to, len(self.history)
        if low < high and not self._judge.is_valid(self.current):
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if self._judge.is_valid(self.history[middle - 1]) else (low, middle)
            del self.history[low:]
        self._valid_up_to = len(self.history)

    def _descend(self, tiers: Sequence[Sequence[Pass[P]]]) -> None:
        level = 0
        while level < len(tiers):
            level = 0 if self._sweep(tiers[level]) else level + 1

    def _sweep(self, passes: Sequence[Pass[P]]) -> bool:
        """Runs each pass, then checks the control. Once that has been lost, every later win is checked."""
        started = self.current
        for step in passes:
            began = time.monotonic()
            self._exhaust(step)
            self.stats[step.name].seconds += time.monotonic() - began
        reached = self.current
        self.retreat_to_valid()
        if self.current is not reached:
            self._checks_every_win = True
            self._on_win(self.current, "backtrack")
            self._sweep(passes)
        return self.current is not started

    def _exhaust(self, step: Pass[P]) -> None:
        width, streak = (None if step.bulk else 1), 0
        while won := self._improve(step, width):
            count, first_try = won
            streak = streak + 1 if first_try else 0
            # Wins in a row are merged into ever larger candidates. A win after a miss goes on closing in on the miss.
            width = 2 * count if streak > 1 or (first_try and count > 1) else max(1, count // 2)

    def _improve(self, step: Pass[P], width: int | None) -> tuple[int, bool] | None:
        """Takes the first attempt that holds. Gives how many edits it made, and whether it was the first tried."""
        edits, keys = self._untried(step)
        attempts: list[Sequence[Edit]] = []
        tried_at: list[int] = []

        def candidates(remaining: Iterator[Sequence[Edit]]) -> Iterator[P]:
            for attempt in remaining:
                attempts.append(attempt)
                candidate = self.current.edited(attempt)
                if candidate and self._is_progress(candidate, step):
                    tried_at.append(len(attempts) - 1)
                    self.stats[step.name].trials += 1
                    yield candidate

        found = self._first_failing(candidates(_attempts(edits, width)), expects_win=width is None)
        winner = tried_at[found[0]] if found else len(attempts)
        self._failed.update(keys[id(attempt[0])] for attempt in attempts[:winner] if len(attempt) == 1)
        if not found:
            return None
        if self._checks_every_win and not self._judge.is_valid(found[1]):
            if len(attempts[winner]) == 1:
                self._failed.add(keys[id(attempts[winner][0])])
            return len(attempts[winner]), False
        self._accept(found[1], step)
        return len(attempts[winner]), found[0] == 0

    def _first_failing(self, candidates: Iterator[P], expects_win: bool) -> tuple[int, P] | None:
        """Looking ahead of a likely win would only take a core from other work."""
        if not expects_win:
            return self._judge.first_failing(candidates)
        if found := self._judge.first_failing(itertools.islice(candidates, 1)):
            return found
        later = self._judge.first_failing(candidates)
        return (later[0] + 1, later[1]) if later else None

    def _untried(self, step: Pass[P]) -> tuple[list[Edit], dict[int, Hashable]]:
        edits = []
        keys: dict[int, Hashable] = {}
        seen: Counter[Hashable] = Counter()
        for edit in self._edits_of(step):
            seen[edit.key] += 1
            if (key := (step.name, edit.key, seen[edit.key])) not in self._failed:
                edits.append(edit)
                keys[id(edit)] = key
        return edits, keys

    def _edits_of(self, step: Pass[P]) -> list[Edit]:
        try:
            return list(step.edits(self.current))
        except Exception as error:  # code that one pass cannot read must not cost the user the others' work
            self.broken_passes[step.name] = error
            return []

    def _is_progress(self, candidate: P, step: Pass[P]) -> bool:
        return candidate.text != self.current.text if step.may_grow else candidate.size < self.current.size

    def _accept(self, program: P, step: Pass[P]) -> None:
        self.stats[step.name].wins += 1
        self.stats[step.name].removed += self.current.length - program.length
        self.history.append(program)
        if self._checks_every_win:
            self._valid_up_to = len(self.history)
        self._on_win(program, step.name)


def _attempts(edits: Sequence[Edit], width: int | None) -> Iterator[Sequence[Edit]]:
    """The first `width` edits together, then half as many and so on, then each alone."""
    batch = first_compatible(edits, width or len(edits)) if width != 1 else []
    while len(batch) > 1:
        yield batch
        batch = batch[: len(batch) // 2]
    for edit in edits:
        yield (edit,)
