"""What is known of a simulated run, and of what its tensors hold.

What a kernel would have written is unknown, and so is all that is computed from it.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ..checks.dependence import Dependence, dependence
from ..checks.steering import steering
from ..facts import Facts
from ..journal import Journal
from .marks import is_marked, mark

LARGE_ELEMENTS = 1 << 24
# Many tensors of middling size add up, so after this much work, a gigabyte or two, far smaller ones count as large.
WORK_ELEMENTS = 1 << 28
_READ_OUTPUT = Facts(read_output=True)


class _Side(threading.local):
    on_host: bool | None = None  # None outside any call that says where its results go


class Contents:
    def __init__(self) -> None:
        self._side = _Side()
        self.large_elements, self.work_elements = LARGE_ELEMENTS, WORK_ELEMENTS
        self.follow: Callable[..., None] | None = None  # hears of each operator, where kernels are executed

    def start(self, journal: Journal) -> None:
        self._journal = journal
        self._noted: set[Facts] = set()
        self._bad_values = ""
        self.work = 0  # spent on GPU tensors so far, in elements
        self.is_launching = False
        self.exposed: set[tuple[int, int]] = set()  # host addresses, of storages whose own the script has read
        self.devices = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        self.device_index = 0
        self.child_failed = self.asked_machine = False
        self._launchers_parent = memoryview(mmap.mmap(-1, 8)).cast("q")  # shared with forks
        self.saved_unknown = False
        self.guessed_device = False  # of a tensor that was made out of sight
        self.made_up = Dependence()  # on facts about the reporter's machine
        dependence.forget()
        steering.forget()

    def execute(self, follow: Callable[..., None], large_elements: int, work_elements: int) -> None:
        self.follow, self.large_elements, self.work_elements = follow, large_elements, work_elements

    def expose(self, tensor: Any) -> None:
        self.forget(tensor)
        if self.follow:
            storage = tensor.untyped_storage()
            self.exposed.add((storage.data_ptr(), storage.data_ptr() + storage.nbytes()))

    def forget(self, tensor: Any) -> None:
        mark(tensor, "unknown")

    def is_unknown(self, tensor: Any) -> bool:
        return is_marked(tensor, "unknown")

    def measuring(self, value: Any) -> Callable[..., Any]:
        """A function that answers with a made-up time or amount of memory."""

        def measure(*_args: Any, **_kwargs: Any) -> Any:
            self.note_measurement()
            return value

        return measure

    def note_measurement(self) -> None:
        dependence.note_read()
        self.note(_READ_OUTPUT)

    def note_unknown_read(self, is_array: bool = False) -> None:
        dependence.note_read(may_size=not is_array)
        steering.note_read()
        self.note(Facts(read_output=True, steered_at=steering.place))

    def note_verdict(self) -> None:
        dependence.note_read(may_size=False, is_verdict=True)
        self.note(_READ_OUTPUT)

    def note_passed_check(self) -> None:
        dependence.note_passed_check()
        self.note(_READ_OUTPUT)

    def note_launch(self) -> None:
        steering.note_launch()
        self._launchers_parent[0] = os.getppid()
        self.note(Facts(launched=True, steered_at=steering.place))

    def note_bad_values(self, complaint: str) -> None:
        """Only the first: a card would not have got past it."""
        self._bad_values = self._bad_values or complaint
        self.note(Facts(bad_values=self._bad_values))

    def note(self, facts: Facts) -> None:
        if facts not in self._noted:
            self._noted.add(facts)
            self._journal.note(facts)

    @property
    def depends_on_child(self) -> bool:
        """What a parent makes of a child's failure, or of its kernels' output, is not followed."""
        return self.child_failed or self._launchers_parent[0] == os.getpid()

    @property
    def on_host(self) -> bool:
        return bool(self._side.on_host)

    @property
    def is_out_of_sight(self) -> bool:
        return self._side.on_host is None

    @contextlib.contextmanager
    def computing(self, on_host: bool) -> Iterator[None]:
        """The host's own tensors are always real: a script that fills the host's memory must be seen to."""
        outer, self._side.on_host = self._side.on_host, on_host
        try:
            yield
        finally:
            self._side.on_host = outer


contents = Contents()
