"""Results for the bot to post, and a database that forgets them."""

import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from tests.stored import FAILURE, RESULT
from trimton.model.result import Status

on_sqlite = pytest.mark.parametrize("store", ["sqlite"], indirect=True)
NO_FAILURE = replace(RESULT, status=Status.NOT_REPRODUCED, failure=None)
NEEDS_GPU = replace(NO_FAILURE, status=Status.NEEDS_GPU)


def sized(size, failure=FAILURE):
    return replace(RESULT, failure=failure, size_after=size, artifacts={"minimized.py": f"size = {size}\n"})


ANOTHER = sized(7, replace(FAILURE, pass_name="tritongpu-pipeline"))


@contextmanager
def forgotten(bot):
    """A backup is taken before, and restored after."""
    with (
        closing(sqlite3.connect(bot.store.database.engine.url.database)) as live,
        closing(sqlite3.connect(":memory:")) as backup,
    ):
        live.backup(backup)
        yield
        backup.backup(live)
