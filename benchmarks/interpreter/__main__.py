"""Run-time faults without a card.

python -m benchmarks.interpreter found [CASE]... [--out DIR]    the cases that need a GPU, through `trimton minimize`
python -m benchmarks.interpreter clean [NAME]...                those cases mended, and libraries' operations
python -m benchmarks.interpreter tilelens PROGRAM [CASE]...     the cases, broken and mended, under that tile-sanitizer
python -m benchmarks.interpreter card [CASE]... [--out DIR]     on a card: the results of `found`, with a plain `python`
"""

import argparse
import json
import re
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import gpu, runs
from benchmarks.corpus import CASES, answers
from benchmarks.interpreter import clean, peer
from benchmarks.meter import Meter
from trimton.diagnosis.detections import detected_failure

EVERY = [path.parent.name for path in sorted(CASES.glob("*/case.json")) if answers(path.parent.name)["needs_gpu"]]
KERNELS = [name for name in EVERY if answers(name)["blame"] == "kernel"]


def misses(case: dict, result: dict) -> list[str]:
    if case["blame"] == "compiler":
        return [] if result["status"] == "needs_gpu" else ["a false finding"]
    if not (failure := result["failure"]):
        return ["not found"]
    checks = {
        "kind": failure["kind"] == case["kind"],
        "kernel": failure["kernel"] == case.get("kernel", failure["kernel"]),
        "line": case["line"] in (result["origin"].get("failing") or {}).get("code", ""),
        "origin": "origin" not in case or f"the kernel `{case['origin']}`" in " ".join(result["notes"]),
        "confirmation": result["confirmation"]["same"],
        "size": result["size"]["after"] <= result["size"]["before"],
    }
    return [name for name, holds in checks.items() if not holds]


def found(options: argparse.Namespace) -> bool:
    print("| Case | Result | Tokens | Trials | Seconds | CPU, s | Peak, MB | Wrong |\n" + "|---" * 8 + "|", flush=True)
    wrong = []
    for name in options.names or EVERY:
        case, folder = answers(name), options.out / name
        flags = [f"--triton={case['triton']}", f"--gpu={case['target']}", f"--out={folder}", "--jobs=2"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        with Meter() as meter:
            subprocess.run([*runs.TRIMTON, "minimize", CASES / name / "repro.py", *flags], capture_output=True)
        seconds, peak = meter.seconds, meter.peak_bytes
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        result = json.loads((folder / "result.json").read_text())
        wrong += (own := misses(case, result))
        verdict, size = result["failure"]["kind"] if result["failure"] else result["status"], result["size"]
        cells = (
            name,
            verdict,
            f"{size['before']} → {size['after'] or ''}",
            result["stats"]["trials"],
            f"{seconds:.0f}",
        )
        print(f"| {' | '.join(map(str, cells))} | {cpu:.0f} | {peak / 1e6:.0f} | {', '.join(own)} |", flush=True)
    return not wrong


def nothing_found(options: argparse.Namespace) -> bool:
    print(clean.HEADER, flush=True)
    findings = executed = total = 0
    for name, run in clean.runs(KERNELS, options.names, options.jobs):
        print(clean.row(name, run), flush=True)
        findings, executed, total = findings + bool(detected_failure(run)), executed + clean.is_executed(run), total + 1
    print(f"\n{findings} findings in {total} programs, of which {executed} were executed without an error.")
    return executed == total and not findings


def beside_tilelens(options: argparse.Namespace) -> bool:
    program, *names = options.names
    print("| Case | As it is | CPU, s | Mended | CPU, s |\n" + "|---" * 5 + "|", flush=True)
    names = names or KERNELS
    sources = [each for name in names for each in ((CASES / name / "repro.py").read_text(), clean.mended(name))]
    with ThreadPoolExecutor(options.jobs) as pool:
        cells = pool.map(lambda source: peer.sanitize(program, source), sources)
        for name in names:
            print(f"| {name} | {next(cells)} | {next(cells)} |", flush=True)
    return True


def on_card(options: argparse.Namespace) -> bool:
    def check(name: str) -> tuple[bool, bool]:
        case, folder = answers(name), options.out.absolute() / name
        scripts = [folder / each for each in ("minimized.py", "passing.py")]
        fails = [
            each.exists() and bool(re.search(case["match"], gpu.run_plainly(each, case["kind"])[0])) for each in scripts
        ]
        return fails[0], fails[1]

    names = options.names or KERNELS
    print("| Case | minimized.py fails as stated | passing.py fails |\n|---|---|---|")
    with ThreadPoolExecutor(options.jobs) as pool:
        seen = list(pool.map(check, names))
    for name, (fails, passing_fails) in zip(names, seen, strict=True):
        print(f"| {name} | {fails} | {passing_fails} |")
    return set(seen) == {(True, False)}


def main() -> int:
    parts = {"found": found, "clean": nothing_found, "tilelens": beside_tilelens, "card": on_card}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--out", type=Path, default=Path("trimton-out/interpreter"))
    parser.add_argument("--jobs", type=int, default=1, help="programs side by side, except for `found`")
    options = parser.parse_args()
    return not parts[options.part](options)


if __name__ == "__main__":
    sys.exit(main())
