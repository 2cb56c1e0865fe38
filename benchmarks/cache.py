"""Times the README's command on an empty cache and on a full one, and measures the cache with every release in it.

python -m benchmarks.cache [--folder FOLDER]
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from trimton.toolchains.provision import provide
from trimton.toolchains.releases import cached_releases, known_releases

EXAMPLE = Path(__file__).parents[1] / "examples" / "scan.py"
MOST_RATIO = 1.5
MOST_GB = 5


def run_example(out):
    """Wall and processor seconds."""
    command = [sys.executable, "-m", "trimton", "minimize", EXAMPLE, "--triton", "3.6.0", "--gpu", "H100", "--out", out]
    before, started = os.times(), time.monotonic()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    return time.monotonic() - started, sum(after[2:4]) - sum(before[2:4])


def fetch(release):
    with provide(release):
        pass


def gigabytes(folder):
    """As `du` counts them: a file with several links, once."""
    return sum({(stat := path.lstat()).st_ino: stat.st_blocks * 512 for path in folder.rglob("*")}.values()) / 1e9


def measure(folder):
    os.environ.update(TRIMTON_CACHE=str(cache := folder / "cache"), TRIMTON_COMMITS_API="off")
    for name in ("TRIMTON_RELEASES", "TRIMTON_CACHE_GB"):
        os.environ.pop(name, None)
    empty = run_example(folder / "empty")
    click.echo(f"Empty cache: {empty[0]:.1f} s, {empty[1]:.1f} s of processor time")
    click.echo(f"It fetched {len(cached_releases())} releases: {gigabytes(cache):.2f} GB")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fetch, known_releases()))
    os.sync()
    full = run_example(folder / "full")
    click.echo(f"Full cache: {full[0]:.1f} s, {full[1]:.1f} s of processor time")
    ratio, size = empty[0] / full[0], gigabytes(cache)
    click.echo(f"Empty over full: {ratio:.2f} (at most {MOST_RATIO})")
    click.echo(f"Cache for all {len(cached_releases())} releases: {size:.2f} GB (at most {MOST_GB})")
    return ratio < MOST_RATIO and size <= MOST_GB


@click.command(help=__doc__.partition("\n")[0])
@click.option(
    "--folder", type=click.Path(path_type=Path), help="A new folder, in which the cache and results are kept."
)
def main(folder):
    if folder:
        folder.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        raise SystemExit(not measure(folder or Path(temporary)))


if __name__ == "__main__":
    main()
