"""A case under the sanitizer of tilelens, which needs its tensors on the host."""

import os
import re
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

CPU_SECONDS = 180
MEMORY_BYTES = 4 << 30


def sanitize(program: str, source: str) -> str:
    """Two cells: the verdict, and the CPU time."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        script = Path(folder, "repro.py")
        script.write_text(re.sub(r"torch\.cuda\.synchronize\(\)|\.cuda\(\)", "", source).replace('"cuda"', '"cpu"'))
        variables = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        process = subprocess.Popen([program, script], stdout=output, stderr=output, cwd=folder, env=variables)
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return f"{_verdict(process.returncode, output.read())} | {usage.ru_utime + usage.ru_stime:.0f}"


def _verdict(code: int, output: str) -> str:
    if "IMA Diagnostic Report" in output:
        line = re.search(r"→ +\d+ │ +(.{0,40})", re.sub(r"\x1b\[[\d;]*m", "", output))
        return f"out of bounds{f' in `{line[1]}`' if line else ''}"
    if code in (-signal.SIGXCPU, -signal.SIGKILL):
        return "out of time"
    errors = re.findall(r"(?m)^[\w.]*Error\b.{0,70}", output)
    return f"ends with `{errors[-1] if errors else code}`" if code else "nothing"
