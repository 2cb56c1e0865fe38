"""Reads uploads in other processes. Parsing holds the GIL, so a thread would stall every request."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import anyio
from anyio import to_process
from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from trimton.intake import read_upload
from trimton.intake.bounded import TOO_COSTLY, bounded
from trimton.model.case import Case
from trimton.model.errors import BadInput
from trimton_app.repros.changes import record
from trimton_store.github.posting import check_issue
from trimton_store.repros import get_repro
from trimton_store.submissions import QueueFull, Store, Submission, check_case, check_fields
from trimton_store.tables import Repro, Token

T = TypeVar("T")

# At least two, since one token can keep one busy.
PROCESSES = min(max(len(os.sched_getaffinity(0)) // 2, 2), 4)
MAX_WAITING = 64  # for each token, since a waiting upload is held in memory


class Readers:
    """A token has one upload read at a time, and those that wait hold no thread."""

    def __init__(self) -> None:
        self.comments = anyio.CapacityLimiter(1)  # GitHub would not wait behind uploads.
        self._processes = anyio.CapacityLimiter(PROCESSES)
        self._turns: defaultdict[int, anyio.Lock] = defaultdict(anyio.Lock)
        self._waiting: Counter[int] = Counter()

    async def run(self, request: Request, token: Token, reading: Callable[[], T]) -> T:
        if self._waiting[token.id] >= MAX_WAITING:
            raise QueueFull(f"You have {MAX_WAITING} uploads under way. Wait for their answers.")
        self._waiting[token.id] += 1
        try:
            async with self._turns[token.id]:
                if await request.is_disconnected():  # The form drops its preview with each keystroke.
                    raise BadInput("The upload was withdrawn before it was read.")
                return await to_process.run_sync(bounded, reading, cancellable=True, limiter=self._processes)
        except (anyio.BrokenWorkerProcess, MemoryError):
            raise BadInput(TOO_COSTLY) from None
        finally:
            self._waiting[token.id] -= 1


async def read_apart(request: Request, token: Token, reading: Callable[[], T]) -> T:
    readers: Readers = request.app.state.readers
    return await readers.run(request, token, reading)


async def understand(request: Request, token: Token, submission: Submission) -> Case:
    check_fields(submission)
    if submission.github_issue:
        check_issue(request.app.state.store.settings, submission.github_issue)
    reading = partial(read_upload, submission.file_name, submission.content, submission.hints)
    return await run_in_threadpool(check_case, await read_apart(request, token, reading))


async def hand_in(
    request: Request, token: Token, submission: Submission, *, rerun: bool = False, key: str | None = None
) -> Repro:
    store: Store = request.app.state.store
    case = await understand(request, token, submission)
    repro = await run_in_threadpool(store.submit, submission, token, case, rerun=rerun, key=key)
    record(token, repro.id, "submit")
    return repro


async def hand_in_again(request: Request, token: Token, repro_id: str, key: str | None) -> Repro:
    """The new case is the token's, and the old one stays as it is. Nobody asked for news on the issue."""
    earlier = await run_in_threadpool(earlier_submission, request.app.state.store, repro_id)
    return await hand_in(request, token, replace(earlier.unposted(), stop_at_known=False), rerun=True, key=key)


def earlier_submission(store: Store, repro_id: str) -> Submission:
    with store.database.read() as session:
        return Submission.of(get_repro(session, repro_id))
