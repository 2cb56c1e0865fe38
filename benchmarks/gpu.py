"""Minimizes the cases that need a real GPU, and checks each result with a plain `python`.

python -m benchmarks.gpu [CASE]... [--at-once N] [--out DIR] [--budget SECONDS]
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CASES = Path(__file__).parent / "cases"
SANITIZER = ("env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "compute-sanitizer", "--print-limit", "4")
HEADER = "| Case | Kind | Kernel | Blame | Tokens | Trials | Seconds | Plain runs | Faults |\n" + "|---" * 9 + "|"


@dataclass(frozen=True)
class Row:
    text: str
    plain_runs: float
    faults: list[str]


def answers(name: str) -> dict:
    return json.loads((CASES / name / "case.json").read_text())


def timed(command: list, **settings) -> tuple[str, float]:
    started = time.monotonic()
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **settings)
    return run.stdout, time.monotonic() - started


def run_plainly(script: Path, kind: str) -> tuple[str, float]:
    """With an empty cache, and under the sanitizer only where nothing else shows the failure."""
    with tempfile.TemporaryDirectory() as cache:
        command = [*(SANITIZER if kind == "sanitizer" else ()), sys.executable, script.name]
        return timed(command, cwd=script.parent, env={**os.environ, "TRITON_CACHE_DIR": cache})


def measure(name: str, out: Path, flags: list[str]) -> Row:
    case, script, folder = answers(name), CASES / name / "repro.py", out / name
    _, plain_seconds = run_plainly(script, case["kind"])
    command = [sys.executable, "-m", "trimton", "minimize", script, "--triton", case["triton"], "--gpu", case["target"]]
    log, seconds = timed([*command, "--out", folder, *flags])
    (out / f"{name}.log").write_text(log)
    if not (folder / "minimized.py").exists():
        return Row(f"| {name} | no result: see {name}.log |", float("inf"), ["no result"])
    result = json.loads((folder / "result.json").read_text())
    failure, size, faults = result["failure"], result["size"], faults_of(case, result, folder)
    cells = (name, failure["kind"], failure["kernel"], failure["blame"], f"{size['before']} → {size['after']}")
    effort = (result["stats"]["trials"], f"{seconds:.0f}", f"{seconds / plain_seconds:.1f}", ", ".join(faults))
    return Row(f"| {' | '.join(map(str, (*cells, *effort)))} |", seconds / plain_seconds, faults)


def faults_of(case: dict, result: dict, folder: Path) -> list[str]:
    def fails(script: str) -> bool:
        return bool(re.search(case["match"], run_plainly(folder / script, case["kind"])[0]))

    checks = {
        "wrong kind": result["failure"]["kind"] != case["kind"],
        "wrong blame": result["failure"]["blame"] != case["blame"],
        "minimized.py does not fail": not fails("minimized.py"),
        "passing.py fails": (folder / "passing.py").exists() and fails("passing.py"),
        "cut short": not result["stats"]["finished"],
    }
    return [fault for fault, found in checks.items() if found]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--at-once", type=int, default=1, help="cases side by side, which share the cores and the card")
    parser.add_argument("--out", type=Path, default=Path("trimton-out/gpu"))
    parser.add_argument("--budget", default="600")
    options = parser.parse_args()
    every = sorted(path.parent.name for path in CASES.glob("*/case.json"))
    names = options.cases or [name for name in every if answers(name)["needs_gpu"]]
    flags = [
        "--budget",
        options.budget,
        "--jobs",
        str(max(2, 2 * len(os.sched_getaffinity(0)) // (options.at_once + 1))),
    ]
    options.out.mkdir(parents=True, exist_ok=True)
    print(HEADER, flush=True)
    rows = []
    with ThreadPoolExecutor(options.at_once) as pool:
        for row in pool.map(lambda name: measure(name, options.out.absolute(), flags), names):
            rows.append(row)
            print(row.text, flush=True)
    print(f"\nMedian: {statistics.median(row.plain_runs for row in rows):.1f} plain runs of the script.")
    return any(row.faults for row in rows)


if __name__ == "__main__":
    sys.exit(main())
