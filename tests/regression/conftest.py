import pytest

from tests.jobs import Forking
from trimton.model.options import Options


@pytest.fixture(scope="module")
def runner():
    with Forking("3.6.0", (), Options(jobs=1, budget=3600, bisect=False)) as runner:
        yield runner
