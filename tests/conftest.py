import os
from collections import Counter

import pytest

# Bisection would otherwise fetch gigabytes. Commands and workers that the tests start inherit this.
os.environ["TRIMTON_RELEASES"] = "3.3.1,3.6.0,newest"
# No test may reach GitHub, or read the clone and builds of whoever runs it. One that wants commits serves its own.
os.environ["TRIMTON_COMMITS_API"] = "off"
for name in ("TRIMTON_TRITON_REPO", "TRIMTON_BUILDS", "TRIMTON_NIGHTLY_INDEX"):
    os.environ.pop(name, None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skip would hide a missing program, so it fails."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
    return report


def pytest_collection_modifyitems(items):
    """The files with few tests are the slow ones. Begun first, they leave no core idle at the end."""
    counts = Counter(item.path for item in items)
    items.sort(key=lambda item: (counts[item.path], item.path))
