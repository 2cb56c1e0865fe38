"""From SQLite to Postgres, and through a backup, with the commands that the docs give."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from sqlalchemy import text

from tests.apps import ReadsHere, app_for
from tests.filled import RELEASE, TOKENS_AND_OWNERS, fill_as_revision_0004
from tests.scripts import LOG_ONLY
from tests.servers import TOKEN, program
from tests.stored import FAILURE, RESULT, add_finished, column
from trimton_app.cli import main
from trimton_store import repros, triage
from trimton_store.migrate import migrate
from trimton_store.settings import Settings
from trimton_store.submissions import Store
from trimton_store.tables import Worker
from trimton_store.tokens import adopt_first_token, create_token, find_token
from trimton_store.transfer import TABLES
from trimton_store.workers import announce
from trimton_worker.site import Site
from trimton_worker.work import drain

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)

BACKUP_PAGE = Path(__file__).parents[2] / "docs" / "backup.md"


@pytest.fixture
def new_store(postgres):
    """Makes stores on Postgres databases that nothing has touched."""
    made = []

    def make():
        made.append(Store.open(Settings(database_url=postgres.new_database(), broker_url=None)))
        return made[-1]

    yield make
    for each in made:
        each.database.engine.dispose()


def url_of(store):
    return store.settings.database_url.get_secret_value()


def run_import(source, target, *arguments):
    variables = {"TRIMTON_HOME": str(source.settings.home), "TRIMTON_DATABASE_URL": target and url_of(target)}
    return CliRunner().invoke(main, ["import-sqlite", *arguments], env=variables, catch_exceptions=False)


def run_documented(start, folder, **variables):
    """The line of the page that starts so."""
    [line] = re.findall(rf"^{start} .*", BACKUP_PAGE.read_text(), re.MULTILINE)
    command = line.replace(start.split()[0], program(start.split()[0]), 1)
    subprocess.run(command, shell=True, cwd=folder, env=variables, check=True)


def everything(store):
    with store.database.read() as session:
        return {table.name: session.execute(table.select().order_by(*table.primary_key)).all() for table in TABLES}


def served(client):
    """Each case, with its upload and its files."""
    cases = [client.get(f"/repro/{each['id']}").json() for each in client.get("/repro").json()["items"]]
    files = {
        (case["id"], name): client.get(f"/repro/{case['id']}/files/{name}").raise_for_status().content
        for case in cases
        for name in ("upload", *case["files"])
    }
    return cases, files


def test_the_last_releases_database_is_moved_dumped_and_restored_whole_and_takes_uploads(store, new_store, tmp_path):
    released = fill_as_revision_0004(store.database, RELEASE / "database.jsonl")
    moved, restored = new_store(), new_store()
    assert "\nrepros\t7\n" in run_import(store, moved).stdout
    with store.database.read() as session:
        assert session.scalar(text("SELECT version_num FROM alembic_version")) == "0004"
    run_documented("pg_dump", tmp_path, TRIMTON_DATABASE_URL=url_of(moved))
    run_documented("pg_restore", tmp_path, TRIMTON_DATABASE_URL=url_of(restored))

    migrate(store.database)
    assert everything(store) == everything(moved) == everything(restored)
    with restored.database.read() as session:
        results = dict(session.execute(text("SELECT id, result FROM repros")).all())
    assert results == {row["id"]: row["result"] for row in released["repros"]}

    migrate(restored.database)  # as a server does when it starts
    old, client = (
        TestClient(app_for(each, ReadsHere), headers={"Authorization": f"Bearer {TOKEN}"}) for each in (store, restored)
    )
    cases, files = served(client)  # with the token of the old database
    assert (cases, files) == served(old)
    written = {(row["repro_id"], row["name"]): row["content"].encode() for row in released["artifacts"]}
    assert files == written | {(row["repro_id"], "upload"): row["content"] for row in released["uploads"]}
    [earlier] = [case for case in cases if case["name"] == "crash.log"]
    assert [each["id"] for each in client.get("/repro?q=crash.log").json()["items"]] == [earlier["id"]]

    for queued in (case for case in cases if case["state"] == "queued"):  # It would start a compiler.
        client.post(f"/repro/{queued['id']}/cancel").raise_for_status()
    accepted = client.post("/repro", files={"script": ("again.log", LOG_ONLY)}, data={"triton": "3.6.0"}).json()
    drain(Site(restored.settings, (), 1, confined=False), restored, lambda: False)
    new = client.get(f"/repro/{accepted['id']}").json()
    assert (new["state"], new["novelty"], new["group"]) == ("done", "known", earlier["group"])


def test_merged_failures_and_tokens_come_along_and_no_erased_failures_number_is_used_again(store, new_store):
    fill_as_revision_0004(store.database, TOKENS_AND_OWNERS)
    migrate(store.database)
    results = [replace(RESULT, failure=replace(FAILURE, pass_name=name)) for name in "abcd"]
    with store.database.write() as session:
        session.execute(text("UPDATE repros SET state = 'cancelled' WHERE state = 'queued'"))
    cases = [add_finished(store, result, tags={"commit": "abc"}) for result in results[:3]]
    first, second, erased = (column(store, case, "group_id") for case in cases)
    with store.database.write() as session:
        triage.merge(session, first, second, "ada")
        repros.erase(session, cases[2])
    migrate((target := new_store()).database)
    with target.database.write() as session:  # A server was started on it, and found to be empty.
        adopt_first_token(session, "another")

    assert run_import(store, target).exit_code == 0
    assert everything(target) == everything(store)
    with target.database.read() as session:
        assert find_token(session, "ada") and not find_token(session, "another")
    assert column(target, add_finished(target, results[3]), "group_id") == erased + 1


def test_an_import_that_would_lose_something_changes_nothing(store, new_store, tmp_path):
    add_finished(store)
    migrate((target := new_store()).database)

    def assert_refused(words, *arguments, into=target):
        before, run = everything(target), run_import(store, into, *arguments)
        assert (run.exit_code, words in run.stderr, everything(target)) == (2, True, before)

    (tmp_path / "notes.txt").write_text("These are no database.")
    assert_refused("Set TRIMTON_DATABASE_URL", into=None)
    assert_refused("There is no database", str(tmp_path / "none.db"))
    assert_refused("Cannot read", str(tmp_path / "notes.txt"))
    with target.database.write() as session:
        create_token(session, "ada")
    assert_refused("a token, ada, which would be lost")
    add_finished(target)
    assert_refused("already has cases")
    with store.database.write() as session:
        announce(session, Worker(name="a", queues=[], gpus=[], slots=1, confined=True), 60)
    assert_refused("Stop it")


def test_a_backup_of_sqlite_holds_what_is_still_in_its_log(store, tmp_path):
    add_finished(store)
    assert (store.settings.home / "trimton.db-wal").stat().st_size
    run_documented("sqlite3", tmp_path, TRIMTON_HOME=str(store.settings.home))
    restored = Store.open(Settings(database_url=f"sqlite:///{tmp_path}/trimton-backup.db", broker_url=None))
    assert everything(restored) == everything(store)
    restored.database.engine.dispose()
