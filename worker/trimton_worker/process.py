"""One job's engine, seen from the worker."""

import logging
import os
import re
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from pydantic import ValidationError

from trimton.masking import mask_line
from trimton.runner.machine import Gpu
from trimton_worker.messages import MAX_LINE_BYTES, Answer, Findings, News, Order, Question, Status, WarmUp

REAPER = (sys.executable, "-P", "-m", "trimton_worker.reaper")
STOP_SECONDS = 15

# What fetching and running a toolchain needs. The database, the broker and GitHub stay out of reach.
INHERITED = re.compile(
    r"PATH|HOME|TMPDIR|LANG|LC_\w+|LD_LIBRARY_PATH|PYTHONPATH|PYENV_ROOT|XDG_(CACHE|CONFIG)_\w+|TRIMTON_CACHE\w*"
    r"|PIP_\w+|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|(CUDA|HIP|ROCR)_VISIBLE_DEVICES|CUDA_HOME|ROCM_PATH|TRIMTON_RELEASES"
    r"|TRIMTON_(BUILDS|NIGHTLY_INDEX|TRITON_REPO|COMMITS_API)"
)

logger = logging.getLogger(__name__)


@dataclass
class Inbox:
    """What the engine has said and the database does not have yet. Newer news replaces older, so it stays small."""

    statuses: dict[str, Status] = field(default_factory=dict)  # the newest of each step
    findings: Findings | None = None
    question: Question | None = None
    is_answered: bool = False
    ended: bool = False
    error: str | None = None

    def add(self, news: News) -> None:
        if news.status:
            self.statuses.pop(news.status.step, None)
            self.statuses[news.status.step] = news.status
        self.findings = news.findings or self.findings
        self.question = None if self.is_answered else news.question or self.question
        self.ended, self.error = news.last, news.error


class EngineProcess:
    def __init__(self, order: Order | WarmUp, gpu: Gpu | None) -> None:
        self.inbox = Inbox()
        self.inbox_lock = threading.Lock()
        self.ended = threading.Event()
        self.is_waiting = threading.Event()  # for an answer, or for good
        pipe, (theirs, ours) = subprocess.PIPE, os.pipe()
        self._answers: IO[bytes] | None = os.fdopen(ours, "wb")
        with os.fdopen(theirs, "rb"):
            self._reaper = subprocess.Popen(
                [*REAPER, str(theirs)],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                pass_fds=[theirs],
                env=job_environment(gpu),
                start_new_session=True,
            )
        assert self._reaper.stdin and self._reaper.stdout and self._reaper.stderr
        self._input = self._reaper.stdin
        self._last_words: deque[bytes] = deque(maxlen=40)
        self._overhearing = threading.Thread(target=self._overhear, args=[self._reaper.stderr], daemon=True)
        self._overhearing.start()
        threading.Thread(target=self._converse, args=[order, self._reaper.stdout], daemon=True).start()

    def give(self, order: Order) -> None:
        """To one that was started ahead. The writer has its own descriptor, so `stop` never waits for it."""
        assert self._answers
        pipe = os.fdopen(os.dup(self._answers.fileno()), "wb")
        threading.Thread(target=_send, args=[pipe, order], daemon=True).start()

    def reply(self, answer: Answer) -> None:
        """With `inbox_lock` held. A thread writes it, since an engine that does not read must not stall the lease."""
        self.inbox.question, self.inbox.is_answered = None, True
        self.is_waiting.clear()
        answers, self._answers = self._answers, None
        threading.Thread(target=_send, args=[answers, answer], daemon=True).start()

    def stop(self) -> None:
        if self._answers:
            self._answers.close()
        with suppress(BrokenPipeError):
            self._input.close()
        with suppress(subprocess.TimeoutExpired):
            self._reaper.wait(STOP_SECONDS)
        with suppress(ProcessLookupError):  # Anything is left only if the reaper itself was killed.
            os.killpg(self._reaper.pid, signal.SIGKILL)
        self._reaper.wait()

    def _overhear(self, errors: IO[bytes]) -> None:
        with errors:
            self._last_words.extend(iter(partial(errors.readline, 500), b""))

    def _converse(self, order: Order | WarmUp, output: IO[bytes]) -> None:
        with suppress(BrokenPipeError, ValueError):  # It has ended or was stopped, and its output will show that.
            self._input.write(order.model_dump_json(by_alias=True).encode() + b"\n")
            self._input.flush()
        with output:
            for news in self._news(output):
                with self.inbox_lock:
                    self.inbox.add(news)
                    if news.last or self.inbox.question:
                        self.is_waiting.set()
                if news.last:
                    break
        self.ended.set()

    def _news(self, output: IO[bytes]) -> Iterator[News]:
        try:
            while (line := output.readline(MAX_LINE_BYTES)).endswith(b"\n"):
                yield News.model_validate_json(line)
        except ValidationError as error:
            logger.error("The engine's report is malformed: %s", error.errors(include_input=False)[:3])
            yield News(last=True, error="The engine's report is malformed. This is a fault in Trimton.")
        if len(line) == MAX_LINE_BYTES:
            yield News(last=True, error=f"The result is larger than the limit of {MAX_LINE_BYTES >> 20} MB.")
        yield News(last=True, error=self._cause_of_death())

    def _cause_of_death(self) -> str:
        self._overhearing.join(STOP_SECONDS)
        if last_words := b"".join(self._last_words.copy()).decode(errors="replace"):
            logger.error("The engine ended without a result:\n%s", mask_line(last_words))
        if self._reaper.wait() in (-signal.SIGKILL, 128 + signal.SIGKILL):
            return "The engine was killed, probably because the worker ran out of memory."
        return "The engine ended without a result. This is a fault in Trimton; the worker's log has the details."


def _send(answers: IO[bytes], message: Answer | Order) -> None:
    with suppress(BrokenPipeError), answers:
        answers.write(message.model_dump_json(by_alias=True).encode() + b"\n")


@contextmanager
def running_engine(order: Order, gpu: Gpu | None, waiting: EngineProcess | None = None) -> Iterator[EngineProcess]:
    engine = waiting or EngineProcess(order, gpu)
    try:
        if waiting:
            waiting.give(order)
        yield engine
    finally:
        engine.stop()


def job_environment(gpu: Gpu | None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if INHERITED.fullmatch(name)}
    if gpu is None:
        return inherited
    card = "ROCR_VISIBLE_DEVICES" if gpu.target.is_amd else "CUDA_VISIBLE_DEVICES"
    others = {name: value for name, value in inherited.items() if not name.endswith("_VISIBLE_DEVICES")}
    return others | {card: str(gpu.index), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
