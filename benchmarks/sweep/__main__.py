"""Sweeps Liger, flash-linear-attention and sageattention on four GPUs and two releases.

python -m benchmarks.sweep [LIBRARY]...     what it finds, each failure checked by a plain run of its minimized script
python -m benchmarks.sweep --cost           a cold and a second sweep of Liger against plain runs; wants an idle machine
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.sweep.cost import compare
from benchmarks.sweep.findings import examine
from benchmarks.sweep.libraries import DRIVERS, GPUS, LIBRARIES, RELEASES
from trimton.sweep.cache import Cache


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("libraries", nargs="*", metavar="LIBRARY", help=", ".join(LIBRARIES))
    parser.add_argument("--cost", action="store_true")
    parser.add_argument("--gpu", default=",".join(GPUS))
    parser.add_argument("--triton", default=",".join(RELEASES), help="--cost takes the last")
    parser.add_argument("--budget", type=float, default=30, help="seconds to minimize one failure")
    parser.add_argument("--keep", type=Path, help="a folder for the sweeps' output")
    given = parser.parse_args()
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # those that happen to be installed are no part of the cost
    gpus, releases, all_hold = given.gpu.split(","), given.triton.split(","), True
    for name in given.libraries or (["liger"] if given.cost else LIBRARIES):
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch).resolve()
            shutil.copy(DRIVERS / LIBRARIES[name].driver, project)
            if given.cost:
                all_hold &= compare(LIBRARIES[name], gpus, releases[-1], project)
            else:
                all_hold &= examine(LIBRARIES[name], gpus, releases, project, given.budget)
            if given.keep:
                shutil.copytree(project / "trimton-out", given.keep / name, dirs_exist_ok=True)
            shutil.rmtree(Cache(project).folder, ignore_errors=True)
    sys.exit(not all_hold)


if __name__ == "__main__":
    main()
