"""Which tests there are, and how each ended."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import Any

from .. import pytest_plugin
from ..checks.dependence import dependence
from ..checks.steering import steering
from ..exceptions import chain, describe
from ..origins import TEXT_CHARACTERS
from ..watch import SNAPSHOT_ATTRIBUTE
from .log import log
from .records import Event

NOT_RUN, STARTED = "not run", "started"
_UNEXPECTED_PASS = ("[XPASS(strict)]", "Unexpected success")


class Tests:
    _item: Any = None
    _reads = 0  # of unknown values, before this test

    def follow(self) -> None:
        vars(Tests.pytest_xdist_node_collection_finished).update(pytest_impl={"optionalhook": True})
        vars(Tests.pytest_runtest_makereport).update(pytest_impl={"hookwrapper": True, "tryfirst": True})
        hooks = {name: getattr(self, name) for name in dir(self) if name.startswith("pytest_")}
        vars(sys.modules[pytest_plugin.NAME]).update(hooks)

    @property
    def expects_failure(self) -> bool:
        return self._xfail() is not None

    def _xfail(self) -> Any:
        """The test's mark, if its condition holds."""
        if not (self._item and self._item.get_closest_marker("xfail")):
            return None
        return sys.modules["_pytest.skipping"].evaluate_xfail_marks(self._item)

    def pytest_report_collectionfinish(self, items: list[Any]) -> None:
        self._tell({item.nodeid: NOT_RUN for item in items})

    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._tell(dict.fromkeys(ids, NOT_RUN))

    def pytest_runtest_protocol(self, item: Any) -> None:
        self._item, self._reads = item, dependence.reads
        self._tell_steering("")  # of the collection
        self._tell({item.nodeid: STARTED})

    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report, error = (yield).get_result(), call.excinfo and call.excinfo.value
        if report.skipped:
            self._tell_hidden(item.nodeid, error)
        elif report.failed and str(error or report.longrepr).startswith(_UNEXPECTED_PASS) and self._may_fail_a_check():
            report.outcome, report.wasxfail = "skipped", "its checks of a kernel's output were taken to pass"
        self._tell_steering(item.nodeid)

    def _may_fail_a_check(self) -> bool:
        raises = getattr(self._xfail(), "raises", None) or AssertionError
        is_for_checks = not isinstance(raises, type | tuple) or issubclass(AssertionError, raises)
        return is_for_checks and dependence.reads > self._reads

    def _tell_hidden(self, test: str, error: BaseException | None) -> None:
        """A skip or an xfail may be the answer to something that only the simulation lacks."""
        causes = [each for each in chain(error) if isinstance(each, Exception) and type(each).__name__ != "SkipTest"]
        if causes and not any(hasattr(each, SNAPSHOT_ATTRIBUTE) for each in causes):
            from ..simulated.gaps import is_gap

            record = describe(causes[0]) | {"after_reading_output": False, "not_simulated": is_gap(causes[0])}
            self._doubt(test, [record])

    def _tell_steering(self, test: str) -> None:
        """Each test starts afresh, or the first that is steered would hide the others and excuse their errors."""
        if steering.place:
            self._doubt(test, [], steered_at=steering.place)
            steering.forget()

    def _doubt(self, test: str, incidents: list[Any], **facts: str) -> None:
        log.write(Event(doubts={test[:TEXT_CHARACTERS]: {"incidents": incidents, "facts": [{"ended": True, **facts}]}}))

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            self._tell({report.nodeid: "skipped"})

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            self._tell({report.nodeid: "xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome})

    def _tell(self, states: dict[str, str]) -> None:
        log.write(Event(tests={name[:TEXT_CHARACTERS]: state for name, state in states.items()}))


tests = Tests()
