"""Times the service's answer to a launch that it has reduced before, from the upload until the job is done.

python -m benchmarks.known_launch [CASE...]
"""

import statistics
import time

import click

from benchmarks import corpus, runs
from tests.servers import Api

MOST_PLAIN_RUNS = 2
REPEATS = 3
BUDGET = 20  # for the one reduction, whose size does not matter here


def answer(api, sample, commit):
    """Each commit's script is another, with the same launch."""
    script, started = f"# {commit}\n{sample.script.read_text()}", time.perf_counter()
    fields = {"triton": sample.triton, "gpu": sample.target, "requirements": list(sample.requirements)}
    case = api.finished(api.upload(script, **fields, budget=BUDGET, mlir=False, tags=f"commit={commit}"))
    assert case["state"] == "done", case["error"]
    return case, time.perf_counter() - started


def measure(sample):
    """A server of its own, which is stopped before it would retest the failure."""
    with Api(slots=1) as api:
        first, _ = answer(api, sample, 0)
        plain, known = runs.time_plain(sample).seconds, [answer(api, sample, n + 1) for n in range(REPEATS)]
    assert all(case["reused_from"] == first["id"] for case, _ in known), f"{sample.name} was reduced again"
    seconds = statistics.median(each for _, each in known)
    click.echo(f"| {sample.name} | {seconds:.1f} | {plain:.1f} | {seconds / plain:.2f} |")
    return seconds / plain


@click.command(help=__doc__.partition("\n")[0])
@click.argument("names", nargs=-1)
def main(names):
    samples = [corpus.load(name) for name in names or corpus.simulated_names()]
    click.echo("| Case | Answer, s | Plain run, s | Plain runs |\n|---|---|---|---|")
    ratios = [measure(sample) for sample in samples]
    click.echo(f"\nMedian {statistics.median(ratios):.2f} plain runs, at most {max(ratios):.2f}.")
    raise SystemExit(max(ratios) > MOST_PLAIN_RUNS)


if __name__ == "__main__":
    main()
