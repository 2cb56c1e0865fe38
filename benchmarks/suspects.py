"""How often the commit that fixed a case is among its suspects: python -m benchmarks.suspects CLONE"""

import argparse
import csv
import json
import time
from pathlib import Path

import trimton
from trimton.bisect.commits.clone import Clone
from trimton.bisect.commits.clues import Clues
from trimton.bisect.commits.ranking import rank
from trimton.model.boundary import Turn
from trimton.report.document import ResultDocument
from trimton.toolchains.builds import package_of
from trimton.toolchains.provision import provide

HERE = Path(__file__).parent


def package_for(release):
    with provide(release) as toolchain:
        return package_of(toolchain.build)


def result_of(name, results):
    """A stored one if there is one. The boundary is the label's, so nothing is bisected."""
    if results and (stored := results / name / "result.json").exists():
        script = {"minimized.py": (results / name / "minimized.py").read_text()}
        return ResultDocument.read(json.loads(stored.read_text())).to_result(script)
    about = json.loads((HERE / "cases" / name / "case.json").read_text())
    case = trimton.read_case(HERE / "cases" / name / "repro.py", trimton.Hints(about["triton"], about["target"]))
    return trimton.minimize(case, trimton.Options(bisect=False, mlir=False))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--results", type=Path, help="a folder with an output folder for each case")
    arguments = parser.parse_args()
    clone, places = Clone(arguments.clone, package_for), []
    for fix in csv.DictReader((HERE / "fixes.tsv").read_text().splitlines(), delimiter="\t"):
        result, number = result_of(fix["case"], arguments.results), int(fix["pull_request"])
        clues = Clues.of(
            result.failure, result.stack, result.artifacts["minimized.py"], result.target.startswith("gfx")
        )
        started, span = time.monotonic(), clone.span(fix["older"], fix["newer"])
        suspects = rank(clone, span, clues, Turn.FIXED)
        places.append(next((at for at, each in enumerate(suspects, 1) if each.pull_request == number), None))
        is_inside = any(each.pull_request == number for each in span.commits)
        missed = "not among them" if is_inside else "not in the range"
        verdict = f"number {places[-1]} ({suspects[places[-1] - 1].clue})" if places[-1] else missed
        seconds = time.monotonic() - started
        print(f"{fix['case']:26} {len(span.commits):5} commits  {len(suspects)} suspects  {verdict:26} {seconds:.1f} s")
    print(f"Among the five: {sum(map(bool, places))} of {len(places)}. First: {places.count(1)}.")


if __name__ == "__main__":
    main()
