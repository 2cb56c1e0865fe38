import os

import pytest

# Bisection would otherwise fetch gigabytes. Commands and workers that the tests start inherit this.
os.environ["TRIMTON_RELEASES"] = "3.3.1,3.6.0,newest"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skip would hide a missing program, so it fails."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
    return report
