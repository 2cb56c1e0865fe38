"""What the driver must know to shrink one program. Each kind of failure says it in a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from trimton.model.observation import Code
from trimton.model.progress import Step
from trimton.model.records import Draft
from trimton.model.trial import Run, Trial
from trimton.reduce.search import P, Schedule

CONFIRMATIONS = 2

F = TypeVar("F")  # a program in the form in which it is delivered


class Reduction(ABC, Generic[P, F]):
    code = Code.MINIMIZED  # what it makes
    step = Step.REDUCE
    confirming_step = Step.CONFIRM
    repeats = 1  # runs that a candidate gets, to show a failure that comes and goes
    keeps_unconfirmed = False  # the last finalist is delivered even if no fresh process shows its failure
    is_delivered = False  # set by the driver
    original: Trial  # where and how the failure was seen

    @abstractmethod
    def start(self) -> P | None:
        """Seen to fail the same way. Where there is none, it records why."""

    @abstractmethod
    def schedules(self, current: Callable[[], P]) -> Iterable[Schedule[P]]:
        """Each is followed to its end before the next is asked for."""

    def seconds_kept_back(self) -> float:
        """From the search, for later stages."""
        return 0

    @abstractmethod
    def trial(self, program: P) -> Trial: ...

    @abstractmethod
    def matches(self, run: Run) -> bool:
        """The same failure, at the strength of the search."""

    def learn(self, program: P, _run: Run) -> P:
        """Gives a winner what its trial found out."""
        return program

    def admits(self, _program: P) -> bool:
        """Whether it may win, by what its own trial found out."""
        return True

    def is_valid(self, _program: P) -> bool:
        """Whether it is still a fair program. The search asks at checkpoints, and goes back if it is not."""
        return True

    def tighten(self, _program: P) -> bool:
        """Puts a search's result to tests that are too costly for each checkpoint. Says whether one has failed, and
        is now part of `is_valid`: the search then goes back, and on from there."""
        return False

    def read_back(self, _delivered: str) -> str | None:
        """The text of the program that an earlier run delivered in this form. A script needs none of this."""
        return None

    def progress(self, _program: P, pass_name: str) -> str:
        return pass_name.replace("_", " ").capitalize()

    @abstractmethod
    def finalist(self, program: P) -> F: ...

    def finalists(self, history: Sequence[P]) -> Iterator[F]:
        """What fails only in a fork is no result, so this steps back, ever further, as far as the start."""
        back = 1
        while back < len(history):
            yield self.finalist(history[-back])
            back *= 4
        yield from map(self.finalist, history[:1])

    @abstractmethod
    def draft(self, finalist: F) -> Draft: ...

    @abstractmethod
    def confirm(self, finalist: F) -> tuple[int, int]:
        """In how many fresh processes it fails the same way, and of how many."""

    @abstractmethod
    def conclude(self, finalist: F, draft: Draft) -> Draft:
        """Records what is known of the result, and may add files to it."""

    def give_way(self, _finalist: F) -> None:
        """In place of `conclude`, where the smaller input is the result. Records only what holds of that too."""
        return
