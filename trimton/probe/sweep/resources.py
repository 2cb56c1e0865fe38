"""What a compiled kernel asks of the card, from the binary that a driver would read it from."""

from __future__ import annotations

import functools
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import triton

from .records import Resources

_NVIDIA = re.compile(r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:\d+ LOCAL:(\d+)")
_AMD_REGISTERS = re.compile(r"\.vgpr_count:\s+(\d+)")
_AMD_SCRATCH = re.compile(r"\.private_segment_fixed_size:\s+(\d+)")


def resources_of(compiled: Any) -> Resources:
    metadata = compiled.metadata if isinstance(compiled.metadata, dict) else compiled.metadata._asdict()
    if assembly := compiled.asm.get("amdgcn"):
        registers, scratch = _AMD_REGISTERS.search(assembly), _AMD_SCRATCH.search(assembly)
        if registers and scratch:
            return Resources(metadata["shared"], int(registers[1]), int(scratch[1]) // 4)
    elif tool := cuobjdump():
        with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
            file.write(compiled.asm["cubin"])
            file.flush()
            listing = subprocess.run([tool, "-res-usage", file.name], capture_output=True, text=True, check=False)
        for name, count, stack, local in _NVIDIA.findall(listing.stdout):
            if name == metadata["name"]:
                return Resources(metadata["shared"], int(count), (int(stack) + int(local)) // 4)
    return Resources(metadata["shared"])


@functools.cache
def cuobjdump() -> Path | None:
    """Triton's wheels have it from 2.2."""
    places = (Path(triton.__file__).parent / each for each in ("backends/nvidia", "third_party/cuda"))
    return next((tool for place in places if (tool := place / "bin/cuobjdump").is_file()), None)
