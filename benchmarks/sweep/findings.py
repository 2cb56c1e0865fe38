"""What a sweep of one library finds, and whether each minimized script fails in a plain run."""

import json
from collections.abc import Sequence
from pathlib import Path

from benchmarks.sweep.libraries import Library, compiled, sweep
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.runner.runner import Runner


def fails_plainly(group: dict, out: Path) -> bool:
    """In a new process, without the library, and with no passes traced."""
    if not group["folder"] or not (script := out / group["folder"] / "minimized.py").exists():
        return False
    result = json.loads((script.parent / "result.json").read_text())
    release, target = result["environment"]["triton"], TARGETS[result["environment"]["target"]]
    with Runner(release, (), Options()) as runner:
        (run,) = runner.run_fresh([Trial.of_script(script.read_text(), target, traced=False)])
    return bool(
        run.failure and (run.failure.kind, run.failure.essence) == (group["kind"], result["failure"]["essence"])
    )


def examine(library: Library, gpus: Sequence[str], releases: Sequence[str], project: Path, budget: float) -> bool:
    found, cost = sweep(library, project, gpus, releases, "--no-mlir", f"--budget={budget}")
    kernels = {kernel["name"] for cell in found["cells"] for kernel in cell["kernels"]}
    print(f"\n{library.requirement}: {len(kernels)} kernels, {compiled(found)} compilations, {cost.processor:.0f} s\n")
    print("| Failure | Kernels | Cells | Its script fails |\n|---|---|---|---|")
    all_hold = all(library.finds(found))
    for group in found["failures"]:
        seen = [each for cell in found["cells"] for each in cell["failures"] if each["signature"] == group["signature"]]
        names = ", ".join(dict.fromkeys(each["origin"]["kernel"] for each in seen if each["origin"]))
        all_hold &= (holds := fails_plainly(group, project / "trimton-out"))
        print(f"| {group['title']}: {group['message']} | {names} | {'; '.join(group['cells'])} | {holds} |", flush=True)
    for cell in found["cells"]:
        for gap in cell["gaps"]:
            print(f"Gap on {cell['gpu']} with {cell['triton']}: {gap['message']}")
    print(f"Known failures found: {sum(library.finds(found))} of {len(library.known)}", flush=True)
    return all_hold
