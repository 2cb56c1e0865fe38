"""Runs the engine on one order. It has no secrets, and reports on `channel`."""

import signal
import threading
from dataclasses import asdict, replace
from typing import IO, Any

from pydantic import TypeAdapter

from trimton.intake import read_upload
from trimton.masking import mask_line
from trimton.masking.results import quoted_script
from trimton.model.errors import TrimtonError
from trimton.model.precedent import Known, Precedent, Sighting
from trimton.model.progress import Progress
from trimton.model.result import Result
from trimton.model.targets import TARGETS
from trimton.pipeline import minimize
from trimton.report.document import ResultDocument
from trimton.report.files import output_files
from trimton.runner.spare_probes import keeping_spares
from trimton_store.text import storable
from trimton_worker.messages import MAX_SENTENCE, Answer, News, Order, WarmUp
from trimton_worker.retest_run import run_retest


class Reporter:
    def __init__(self, channel: IO[bytes], answers: IO[bytes] | None) -> None:
        self._channel = channel
        self._answers = answers  # until it has asked
        self._held: Result | None = None
        self._turn = threading.RLock()
        self._sent: Result | None = None

    def __call__(self, progress: Progress) -> None:
        message = mask_line(progress.message)[:MAX_SENTENCE]
        status = {"step": progress.step, "message": message, "trials": progress.trials, "seconds": progress.seconds}
        with self._turn:
            # The first result goes with the question, since its launch helps to tell which failure it is.
            self._held = progress.best
            self.send(status=status, findings=None if self._answers else self._if_new(progress.best))

    def recall(self, sighting: Sighting) -> Precedent | Known | None:
        assert self._answers
        with self._turn, self._answers as answers:
            self._answers = None
            self.send(question=asdict(sighting), findings=self._if_new(self._held))
            answer = Answer.model_validate_json(answers.read() or "{}")
        if earlier := answer.earlier:
            result = earlier.document.to_result(earlier.files)
            return Precedent(result, earlier.is_same_script, earlier.needs_bisection, earlier.is_own)
        return Known() if answer.is_known else None

    def send(self, **fields: Any) -> None:
        with self._turn:
            self._channel.write(News.model_validate(storable(fields)).model_dump_json(by_alias=True).encode() + b"\n")
            self._channel.flush()

    def _if_new(self, best: Result | None) -> dict[str, Any] | None:
        if best is None or (timeless := replace(best, trials=0, seconds=0)) == self._sent:
            return None
        self._sent = timeless
        return _findings(best)


def run_order(line: bytes, channel: IO[bytes], answers: IO[bytes]) -> None:
    first: Order | WarmUp = TypeAdapter(Order | WarmUp).validate_json(line)
    if isinstance(first, Order):
        _run(first, channel, answers)
        return
    settings = [(each.release, TARGETS[each.target]) for each in first.recent if each.target in TARGETS]
    with keeping_spares(settings, first.options):
        if line := answers.readline():
            _run(Order.model_validate_json(line), channel, answers)


def _run(order: Order, channel: IO[bytes], answers: IO[bytes]) -> None:
    stop = threading.Event()
    reporter = Reporter(channel, None if order.retest_for else answers)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    try:
        case = read_upload(order.name, order.content, order.hints)
        if order.machine:
            case = replace(case, environment=replace(case.environment, machine=order.machine))
        if order.retest_for:
            result = run_retest(case, order.retest_for, order.options, reporter, stop)
        else:
            earlier = order.best.document.to_result(order.best.files) if order.best else None
            result = minimize(case, order.options, reporter, stop, reporter.recall, earlier)
    except TrimtonError as error:
        reporter.send(last=True, error=mask_line(str(error))[:MAX_SENTENCE])
    else:
        reporter.send(last=True, findings=_findings(result))


def _findings(result: Result) -> dict[str, Any]:
    document = ResultDocument.of(result).to_json()
    return {"document": document, "files": output_files(result), "quoted_script": quoted_script(result)}
