"""Times a job on an idle worker with warm probes and without, and measures the memory that they hold.

python -m benchmarks.warm_worker [--repeats N]
"""

import statistics
import time

import click
import psutil

from benchmarks.meter import pss
from tests.scripts import BAD_RANGE
from tests.servers import Api, Postgres, Worker, fleet_settings, wait_for

RELEASES = ("3.6.0", "3.9.0")


def settle(worker):
    """Waits until its processes are idle, and returns their memory."""

    def below():
        return psutil.Process(worker.process.pid).children(recursive=True)

    def used():
        return sum(sum(each.cpu_times()[:4]) for each in below())

    def is_idle():
        before = used()
        time.sleep(1.5)
        return used() - before < 0.1

    wait_for(is_idle)
    return sum(map(pss, below()))


def job(api, number, release):
    """Seconds until its failure is known, and until it is done. Each has another launch, so none is reused."""
    started = time.perf_counter()
    case = api.upload(BAD_RANGE.replace("value * 2", f"value * {number + 2}"), triton=release)
    api.wait_until(case, lambda case: case["result"] or case["finished_at"])
    first = time.perf_counter() - started
    assert api.finished(case)["state"] == "done"
    return first, time.perf_counter() - started


@click.command(help=__doc__.partition("\n")[0])
@click.option("--repeats", default=3)
def main(repeats):
    click.echo(
        "| TRIMTON_WARM_TOOLCHAINS | To the first result, s | To the end, s | Idle memory, MB |\n|---|---|---|---|"
    )
    with Postgres() as postgres:
        for count in (0, 2):
            with (
                fleet_settings(postgres) as shared,
                Api(**shared) as api,
                Worker(slots=1, warm_toolchains=count, **shared) as worker,
            ):
                times = []
                for number, release in enumerate([*RELEASES, *RELEASES[:1] * repeats]):
                    memory = settle(worker)
                    times.append(job(api, number, release))
            first, whole = map(statistics.median, zip(*times[len(RELEASES) :], strict=True))
            click.echo(f"| {count} | {first:.1f} | {whole:.1f} | {memory / 1e6:.0f} |")


if __name__ == "__main__":
    main()
