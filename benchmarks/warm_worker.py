"""Times a job on an idle worker with warm probes and without, and measures the memory that they hold.

python -m benchmarks.warm_worker [--repeats N]
"""

import statistics
import time
from collections import defaultdict
from contextlib import ExitStack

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
    """The two workers take turns, so that both meet the same load on the machine."""
    with ExitStack() as running:
        postgres, fleets, times = running.enter_context(Postgres()), {}, defaultdict(list)
        for count in (0, 2):
            shared = running.enter_context(fleet_settings(postgres))
            worker = Worker(slots=1, warm_toolchains=count, **shared)
            fleets[count] = running.enter_context(Api(**shared)), running.enter_context(worker)
        for number, release in enumerate([*RELEASES, *RELEASES[:1] * repeats]):
            for count, (api, _) in fleets.items():
                memory = {each: settle(worker) for each, (_, worker) in fleets.items()}
                times[count].append((*job(api, number, release), memory[count] / 1e6))
    click.echo("| Warm toolchains | To the first result, s | To the end, s | Idle memory, MB |\n|---|---|---|---|")
    for count, rows in times.items():
        first, whole, megabytes = map(statistics.median, zip(*rows[len(RELEASES) :], strict=True))
        click.echo(f"| {count} | {first:.1f} | {whole:.1f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
