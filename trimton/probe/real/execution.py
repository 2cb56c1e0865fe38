"""The action that runs a script on the GPU, waiting for each launch so that a fault is laid at the right door."""

from __future__ import annotations

import collections
import functools
import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from triton.runtime.autotuner import Autotuner

from .. import script
from ..capture.launch import Launch
from ..exceptions import own_frames
from ..facts import Facts
from ..incidents import Incidents
from ..interpreter.arguments import Arguments, Storage
from ..journal import Journal
from ..patching import around
from ..reports import FailedCheck, Interpreted
from ..request import FaultQuery, Request
from . import device, hook, inductor

KEPT_LAUNCHES = 8
KEPT_BYTES = 2 << 30
MODULE_CHARACTERS = 2 << 20


class Execution:
    def start(self, request: Request, journal: Journal) -> None:
        self._request = request
        self._journal = journal
        self._counts: collections.Counter[str] = collections.Counter()
        self._history: collections.deque[tuple[Arguments, list[Storage]]] = collections.deque(maxlen=KEPT_LAUNCHES)
        self._timed: int | None = None  # launches so far in the autotuner's current measurement
        self._check = FailedCheck()
        self._concluded = False
        self._deadline = time.process_time() + request.explain_seconds

    def launch(self, launch: Launch, start: hook.Start) -> Any:
        if self._timed is not None:
            self._timed += 1
        # How often a config is timed differs from run to run, and a graph's launches run only when it is replayed.
        if (self._timed or 0) > 1 or torch.cuda.is_current_stream_capturing():
            return start()
        torch.cuda.synchronize()  # an earlier fault, in torch's own kernels, is not this launch's
        name = launch.kernel.fn.__name__
        self._counts[name] += 1
        self._explain_if_wanted(launch, name)
        if self._request.interprets:
            return self._interpret(launch, name)
        before = self._inputs_to_keep(launch)
        compiled = start()
        self._note_launch(name, compiled)
        device.finish_launch(kernel=name, number=self._counts[name])
        if before:
            self._keep(before, Arguments.of(launch).copied().storages)
        return compiled

    def time_config(self, bench: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self._timed = 0
        try:
            return bench(*args, **kwargs)
        finally:
            self._timed = None

    def check(self, assert_close: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        tensors = [value for value in (*args, *kwargs.values()) if isinstance(value, torch.Tensor)]
        try:
            assert_close(*args, **kwargs)
        except AssertionError:
            self._check = FailedCheck(
                compared=[tensor.untyped_storage().data_ptr() for tensor in tensors],
                traits=[(str(t.dtype), t.dim(), bool(t.double().isfinite().all())) for t in tensors],
            )
            raise
        self._journal.note(Facts(checked=True))

    def record(self, record: Callable[..., None], incidents: Incidents, error: BaseException, **how: Any) -> None:
        """A test file goes on after its first failure, which is the one that gets explained."""
        record(incidents, error, **how)
        frames = own_frames(error)
        self._check = replace(self._check, stack=[f.name for f in frames], lines=[f.lineno or 0 for f in frames])
        self.conclude(has_failed=True)

    def conclude(self, has_failed: bool = False) -> None:
        if not self._concluded:
            self._concluded = True
            self._journal.note(Facts(check=self._check))
            if self._history and (has_failed or self._request.explain_result == "always"):
                from ..interpreter.explanation import explain_result

                self._journal.note(Facts(examinations=explain_result(self._history, self._request.explain_seconds)))
                self._history.clear()

    def _interpret(self, launch: Launch, name: str) -> None:
        from ..interpreter.interpretation import execute

        self._note_launch(name, None)
        if error := execute(Arguments.of(launch), max(0.1, self._deadline - time.process_time())):
            device.end_trial(Facts(interpreted=Interpreted(error=error)))

    def _note_launch(self, name: str, compiled: Any) -> None:
        if self._counts[name] == 1:
            self._journal.note(Facts(launched=True, last_new_kernel=name))
        if self._request.keep_ttgir == name and compiled:
            self._journal.note(Facts(ttgir=compiled.asm.get("ttgir", "")[:MODULE_CHARACTERS]))

    def _explain_if_wanted(self, launch: Launch, name: str) -> None:
        """Before it runs: afterwards its inputs have changed, and a fault leaves none to read."""
        query = FaultQuery(**self._request.explain_fault) if self._request.explain_fault else None
        if query and query.kernel == name and query.number in (None, self._counts[name]):
            from ..interpreter.explanation import explain_fault  # the oldest releases have no interpreter to import

            explanation = explain_fault(Arguments.of(launch), query, self._request.explain_seconds)
            if query.number or explanation.fault:
                device.end_trial(Facts(explanation=explanation))

    def _inputs_to_keep(self, launch: Launch) -> Arguments | None:
        if not self._request.explain_result or self._concluded:
            return None
        arguments = Arguments.of(launch)
        if 2 * arguments.bytes_held <= KEPT_BYTES:
            return arguments.copied()
        self._journal.note(Facts(too_large=True))
        return None

    def _keep(self, before: Arguments, after: list[Storage]) -> None:
        self._history.append((before, after))
        while 2 * sum(kept.bytes_held for kept, _ in self._history) > KEPT_BYTES:
            self._history.popleft()


_execution = Execution()


@functools.cache
def prepare() -> None:
    hook.install()
    around(Autotuner, "_bench", _execution.time_config)
    around(torch.testing, "assert_close", _execution.check)
    around(Incidents, "record", _execution.record)
    inductor.install()


def run(request: Request, journal: Journal) -> None:
    conclude = join(request, journal)
    script.run(replace(request, action=request.runner), journal)
    conclude()


def join(request: Request, journal: Journal) -> Callable[[], None]:
    """From now on this process's launches are followed. Gives what to call at its end."""
    if not torch.cuda.is_available():
        device.end_trial(Facts(no_gpu=torch.__version__))
    prepare()
    _execution.start(request, journal)
    hook.handle_launches(_execution.launch)
    if (seed := request.seed) is not None:  # so that a second run meets the same fault at the same launch
        for set_seed in (torch.manual_seed, random.seed, np.random.seed):
            set_seed(seed)
    return _execution.conclude
