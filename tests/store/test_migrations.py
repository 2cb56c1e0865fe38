import pytest
from alembic import command
from sqlalchemy import text

from tests.stored import add_finished, column
from trimton.errors import CannotRun
from trimton_store.migrate import alembic_config, migrate


def test_the_revisions_build_exactly_the_declared_tables(desk):
    with desk.database.write() as session:
        command.check(alembic_config(session.connection()))


def test_migrating_again_keeps_the_data(desk):
    repro_id = add_finished(desk)
    migrate(desk.database)
    assert column(desk, repro_id, "size_after") == 50


def test_a_database_from_a_newer_version_is_refused(desk):
    with desk.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CannotRun, match="newer Trimton"):
        migrate(desk.database)
