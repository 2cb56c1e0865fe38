"""Failures about size: how soon a kernel that does not fit gets its answer, and how far a hang shrinks."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import corpus, runs
from trimton.model.options import Options

CASES = ("library-fla-wide-head", "distillation-kl-loss")
ANSWER = "The nearest config that fits"


def describe(sample: corpus.Sample, out: Path, budget: float) -> str:
    plain = runs.time_plain(sample).seconds
    run = runs.minimize(sample, out / sample.name, [*runs.REDUCTION_ONLY, f"--budget={budget}"])
    confirmation, stats = run.result["confirmation"], run.result["stats"]
    words = (
        f"{sample.name}: a plain run takes {plain:.1f} s. {run.result['size']['before']} → {run.tokens} tokens in "
        f"{run.seconds:.0f} s{'' if stats['finished'] else ', cut short'}, "
        f"confirmed in {confirmation['same']} of {confirmation['runs']}."
    )
    if sample.kind != "out_of_resources":
        return words
    answered = next((seconds for line, seconds in run.step_starts.items() if line.startswith(ANSWER)), None)
    if not (answered and (memory := run.result.get("memory"))):
        return f"{words} No answer."
    return (
        f"{words} The answer came after {answered:.1f} s, {answered / plain:.1f} plain runs, "
        f"with {memory['unattributed']} of {memory['required']} unattributed."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--budget", type=float, default=Options.budget)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        for name in arguments.cases:
            print(describe(corpus.load(name), Path(out), arguments.budget), flush=True)


if __name__ == "__main__":
    main()
