"""Programs that meet Triton through a library: a training step that must pass, and the `library-*` cases.

python -m benchmarks.real_programs [llama | CASE]...
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import corpus

LLAMA_REQUIREMENTS = ("transformers==5.27.1", "liger-kernel==0.8.7")
WITH_WORKAROUND = ("library-fla-wide-head", "library-sageattention")  # no other is known to have one
TORCHRUN = [str(Path(sys.executable).with_name("torchrun")), "--nproc-per-node=1"]


def minimize(*words: object) -> tuple[dict, str]:
    """result.json, and what was printed."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "trimton", "minimize", f"--out={out}", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parent, check=False)
        return json.loads(Path(out, "result.json").read_text()), done.stdout + done.stderr


def llama() -> tuple[str, dict[str, object]]:
    flags = ["--triton=3.6.0", "--gpu=H100", "--show-output", *(f"--require={each}" for each in LLAMA_REQUIREMENTS)]
    result, printed = minimize(*flags, "--", *TORCHRUN, "llama_step.py")
    checks = {
        "no finding": not result["failure"],
        "no gap": result["stats"]["finished"],
        "the step ends": "THE STEP IS DONE" in printed,
        "Inductor ran": any("torch.compile" in note for note in result["notes"]),
    }
    return result["summary"], checks


def library_case(name: str) -> tuple[str, dict[str, object]]:
    sample = corpus.load(name)
    result, _ = minimize(sample.script, *sample.flags)
    failure, origin = result["failure"] or {}, result["origin"] or {}
    verified = [each["change"] for each in result["workarounds"] if each["verified_on_original"]]
    checks = {
        "failure": failure.get("kind") == sample.kind and re.search(sample.match, failure["message"]),
        "library": f"{origin.get('library')}=={origin.get('version')}" in sample.requirements,
        "kernel and line": origin.get("source") and origin["kernel"] in origin["source"]["code"],
        "workaround": verified or name not in WITH_WORKAROUND,
    }
    return " ".join(verified[:1]), checks


def main() -> None:
    cases = sorted(path.name for path in corpus.CASES.glob("library-*"))
    all_hold = True
    print("| Program | Answer | Seconds | Faults |\n|---|---|---|---|")
    for name in sys.argv[1:] or ["llama", *cases]:
        started = time.monotonic()
        answer, checks = llama() if name == "llama" else library_case(name)
        faults = [check for check, holds in checks.items() if not holds]
        print(f"| {name} | {answer} | {time.monotonic() - started:.0f} | {', '.join(faults)} |", flush=True)
        all_hold &= not faults
    sys.exit(not all_hold)


if __name__ == "__main__":
    main()
