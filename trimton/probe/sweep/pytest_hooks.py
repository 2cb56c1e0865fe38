"""Which tests there are, and how each ended."""

from __future__ import annotations

import sys
from typing import Any

from .. import pytest_plugin
from ..origins import TEXT_CHARACTERS
from .log import log
from .records import Event

NOT_RUN, STARTED = "not run", "started"


class Tests:
    _item: Any = None

    def follow(self) -> None:
        vars(Tests.pytest_xdist_node_collection_finished).update(pytest_impl={"optionalhook": True})
        hooks = {name: getattr(self, name) for name in dir(self) if name.startswith("pytest_")}
        vars(sys.modules[pytest_plugin.NAME]).update(hooks)

    @property
    def expects_failure(self) -> bool:
        return bool(self._item and self._item.get_closest_marker("xfail"))

    def pytest_report_collectionfinish(self, items: list[Any]) -> None:
        self._tell({item.nodeid: NOT_RUN for item in items})

    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._tell(dict.fromkeys(ids, NOT_RUN))

    def pytest_runtest_protocol(self, item: Any) -> None:
        self._item = item
        self._tell({item.nodeid: STARTED})

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            self._tell({report.nodeid: "skipped"})

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            self._tell({report.nodeid: "xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome})

    def _tell(self, states: dict[str, str]) -> None:
        log.write(Event(tests={name[:TEXT_CHARACTERS]: state for name, state in states.items()}))


tests = Tests()
