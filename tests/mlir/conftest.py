import pytest

from trimton.mlir import reduction
from trimton.options import Options
from trimton.oracle.lab import Lab


@pytest.fixture(scope="module")
def lab():
    with Lab("3.6.0", (), Options(budget=3600, bisect=False)) as lab:
        yield lab


@pytest.fixture(autouse=True)
def no_other_releases(monkeypatch):
    """The control would otherwise depend on what happens to be cached."""
    monkeypatch.setattr(reduction, "cached_releases", list)
