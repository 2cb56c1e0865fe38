"""Times the list and detail routes on a small and a large database, then uploads many scripts at once.

python -m benchmarks.service_load [--small 1000] [--large 100000]
"""

import hashlib
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
from sqlalchemy import func, insert, select, text, update

from tests.scripts import ENDLESS
from tests.servers import Api, Postgres, Worker, fleet_settings, wait_for
from tests.stored import add_finished
from trimton.model.targets import TARGETS
from trimton_store.migrate import migrate
from trimton_store.settings import Settings
from trimton_store.submissions import Store
from trimton_store.tables import Artifact, Environment, Group, LogLine, Repro, Tag, Upload

LARGEST_RATIO = 2
RARE = 60  # cases that the rare filters match, in a database of any size: more than a page
BATCH = 5000
YEAR = timedelta(days=365)
START = datetime.now(UTC) - YEAR
ROUTES = {
    "list": lambda _: "/repro",
    "list, a page anywhere": lambda number: f"/repro?before={max(number, RARE)}",
    "list, common target": lambda _: "/repro?target=sm_90&state=done",
    "list, rare pass": lambda _: "/repro?pass=rare-pass",
    "search, common word": lambda _: "/repro?q=assertion",
    "search, rare word": lambda _: "/repro?q=xylophone",
    "detail": lambda number: f"/repro/{number:016x}",
    "list, one commit": lambda number: f"/repro?tag=commit={_commit(number)[:8]}",
    "list, common tag": lambda _: "/repro?tag=branch=main",
    "list, tag of the oldest tenth": lambda _: "/repro?tag=branch=old",
    "list, two tags": lambda _: "/repro?tag=nightly&tag=branch=main",
    "list, torch": lambda _: "/repro?torch=2.8",
    "list, submitter": lambda _: "/repro?submitter=ci-1",
    "list, a month": lambda _: f"/repro?since={START + timedelta(days=100):%F}&until={START + timedelta(days=130):%F}",
    "failures": lambda _: "/failure",
    "failures, open, by count": lambda _: "/failure?status=open&order=frequent",
    "failures, one commit": lambda number: f"/failure?tag=commit={_commit(number)[:8]}",
    "failures, common tag": lambda _: "/failure?tag=branch=main",
    "failures, tag of the oldest tenth": lambda _: "/failure?tag=branch=old",
    "failures, target and submitter": lambda _: "/failure?target=sm_90&submitter=ci-1",
    "failures, torch": lambda _: "/failure?torch=2.8",
    "failures, since": lambda _: f"/failure?since={START + timedelta(days=335):%F}",
    "largest failure": lambda _: "/failure/1",
    "its occurrences": lambda _: "/failure/1/occurrences",
    "its occurrences, common tag": lambda _: "/failure/1/occurrences?tag=branch=main",
    "front page": lambda _: "/",
}


def fill(settings, cases):
    """Copies one finished case, with its upload, files and log. The rare ones are the oldest.

    The cases span a year, and belong to a failure for every 50 of them, at least 100. The first failure has a tenth.
    """
    store = Store.open(Settings(**settings))
    migrate(store.database)
    add_finished(store)
    with store.database.write() as session:
        first = session.scalar(select(func.max(Repro.number))) + 1
        models = {
            table: session.execute(select(table.__table__)).mappings().all()
            for table in (Repro, Upload, Environment, Artifact, LogLine)
        }
        session.execute(update(Group).values(tested_through="999"))  # so that the server starts no retest
        group, failures = session.execute(select(Group.__table__)).mappings().one(), max(100, cases // 50)
        session.execute(insert(Group), [dict(group) | {"id": number} for number in range(2, failures + 1)])
    for start in range(first, cases + 1, BATCH):
        with store.database.write() as session:
            numbers = range(start, min(start + BATCH, cases + 1))
            seen = {number: _sighting(number, cases, failures) for number in numbers}
            for table, rows in models.items():
                more = seen if table is Repro else {}
                copies = [_copy(table, row, number) | more.get(number, {}) for number in numbers for row in rows]
                session.execute(insert(table), copies)
            session.execute(insert(Tag), [tag for number in numbers for tag in _tags(number, cases, seen[number])])
    with store.database.write() as session:
        session.execute(text("ANALYZE"))
        totals = {
            "count": func.count(),
            "first_seen": func.min(Repro.created_at),
            "last_seen": func.max(Repro.created_at),
        }
        members = Repro.group_id == Group.id
        session.execute(
            update(Group).values(
                {name: select(total).where(members).scalar_subquery() for name, total in totals.items()}
            )
        )
        session.execute(text("ANALYZE"))
    store.database.engine.dispose()


def _sighting(number, cases, failures):
    """Each failure has a case. Few failures are common and many are rare, and the common ones go on all year."""
    chance = random.Random(number)
    common = 1 if chance.random() < 0.1 else int(failures ** chance.random()) + 1
    return {
        "group_id": number * failures // cases + 1 if number % (cases // failures) == 1 else common,
        "created_at": START + YEAR * number / cases,
        "submitter": f"ci-{number % 5}",
        "torch": f"2.{6 + 4 * number // cases}.0+cu12{number % 2 * 2 + 6}",
    }


def _tags(number, cases, seen):
    branch = "old" if number < cases / 10 else "main" if number % 4 else f"pr-{number}"
    tags = {"commit": _commit(number), "branch": branch, "run": f"https://ci.example/{number}"}
    tags |= {"nightly": ""} if number % 3 else {}
    return [{"repro_number": number, "name": n, "value": v, "group_id": seen["group_id"]} for n, v in tags.items()]


def _commit(number):
    return hashlib.sha1(str(number // 4).encode()).hexdigest()


def _copy(table, row, number):
    key = f"{number:016x}"
    if table is not Repro:
        return {name: value for name, value in row.items() if name != "id"} | {"repro_id": key}
    target = "sm_90" if number % 2 else list(TARGETS)[number % len(TARGETS)]
    words = f"{key}.py\n{row['search_text']}"
    rare = {"pass_name": "rare-pass", "search_text": f"{words} xylophone"} if number <= RARE + 1 else {}
    return dict(row) | {"number": number, "id": key, "fingerprint": key, "target": target, "search_text": words} | rare


def compare_sizes(database, settings_of, sizes, requests):
    """Both servers run at once and are asked in turn, so that a change in the machine's load hits both alike."""
    with ExitStack() as running:
        apis = []
        for size in sizes:
            fill(settings := settings_of(size), size)
            apis.append(running.enter_context(Api(unconfined=1, **settings)))
        ratios, chance = [], random.Random(1)
        for name, path_of in ROUTES.items():
            pairs = [
                [_milliseconds(api, path_of(chance.randint(2, size))) for api, size in zip(apis, sizes, strict=True)]
                for _ in range(requests)
            ]
            small, large = map(statistics.median, zip(*pairs, strict=True))
            ratios.append(large / small)
            click.echo(f"| {database} | {name} | {small:.1f} | {large:.1f} | {large / small:.2f} |")
    return max(ratios)


def _milliseconds(api, path):
    started = time.perf_counter()
    answer = api.client.get(path)
    elapsed = time.perf_counter() - started
    assert '"items":[]' not in answer.raise_for_status().text, f"{path} found nothing"
    return elapsed * 1000


def upload_at_once(postgres, uploads):
    with fleet_settings(postgres) as shared, Api(**shared) as api, Worker(slots=2, **shared):
        busy = [api.upload(ENDLESS, rerun=True) for _ in range(2)]
        wait_for(lambda: all(api.show(repro_id)["progress"]["step"] == "reproduce" for repro_id in busy))

        def upload(number):
            started = time.perf_counter()
            answer = api.client.post("/repro", files={"script": (f"{number}.py", ENDLESS)}, data={"gpu": "sm_90"})
            return answer.status_code, time.perf_counter() - started

        with ThreadPoolExecutor(uploads) as pool:
            statuses, seconds = zip(*pool.map(upload, range(uploads)), strict=True)
        assert all(api.show(repro_id)["state"] == "running" for repro_id in busy), "The workers were not busy"
    click.echo(
        f"\n{statuses.count(202)} of {uploads} uploads at once were accepted while the workers were busy: "
        f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s."
    )
    return statuses.count(202)


@click.command(help=__doc__.partition("\n")[0])
@click.option("--small", default=1000, show_default=True)
@click.option("--large", default=100_000, show_default=True)
@click.option("--requests", default=200, show_default=True, help="For each route and size. The median is shown.")
@click.option("--uploads", default=50, show_default=True)
def main(small, large, requests, uploads):
    click.echo(f"| Database | Route | ms at {small:,} | ms at {large:,} | Ratio |\n|---|---|---|---|---|")
    with Postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        databases = {
            "Postgres": lambda _: {"database_url": postgres.new_database()},
            "SQLite": lambda size: {"home": Path(folder, str(size))},
        }
        worst = max(compare_sizes(name, settings, (small, large), requests) for name, settings in databases.items())
        accepted = upload_at_once(postgres, uploads) if uploads else 0
    raise SystemExit(worst > LARGEST_RATIO or accepted < uploads)


if __name__ == "__main__":
    main()
