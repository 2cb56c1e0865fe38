import pytest

from tests.jobs import Forking
from trimton.model.options import Options


@pytest.fixture(scope="module")
def runner():
    with Forking("3.6.0", (), Options(jobs=1, budget=3600, bisect=False)) as runner:
        yield runner


@pytest.fixture(autouse=True)
def no_other_releases(monkeypatch):
    """The control would otherwise depend on what happens to be cached."""
    monkeypatch.setenv("TRIMTON_RELEASES", "3.6.0")
