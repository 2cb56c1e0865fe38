"""This machine as environment text. It imports neither torch nor Triton, and names no host, user or path."""

import importlib.util
import os
import platform
import re
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from trimton.cli.ci import ci_tags
from trimton.intake.switches import ALLOWED, find_switches
from trimton.model.case import Case, Hints
from trimton.runner.machine import local_gpus
from trimton.toolchains.releases import installed_release

DRIVERS = (Path("/sys/module/nvidia/version"), Path("/sys/module/amdgpu/version"))
_ASSIGNED = re.compile(r"""^(__version__|cuda|hip)\b[^=\n]*= *['"]([\w.+-]+)['"]""", re.MULTILINE)


def environment_for(case: Case, hints: Hints) -> str:
    """Empty where the failure was seen on another machine. It never overrides what the input says."""
    said, installed = case.environment, installed_release()
    is_installed = installed and installed in (said.triton, said.build)
    is_of_another_release = said.triton and not hints.triton and not is_installed
    if is_of_another_release or not (case.trusted or ci_tags(os.environ)):
        return ""
    torch = _torch_versions()
    gpus = dict.fromkeys(f"{gpu.name} ({gpu.target.name})" for gpu in (() if said.targets else local_gpus()))
    facts = {
        "Triton": None if hints.triton else installed,
        "GPU": ", ".join(gpus),
        "torch": torch.get("__version__"),
        "Python": platform.python_version(),
        "CUDA": torch.get("cuda"),
        "ROCm": torch.get("hip"),
        "Driver": _driver(),
    }
    stated = {name for name, version in asdict(said.machine).items() if version}
    lines = [f"{name}: {value}" for name, value in facts.items() if value and name.lower() not in stated]
    settings = "\n".join(f"{name}={os.environ[name]}" for name in sorted(ALLOWED & os.environ.keys()))
    switches = [f"{name}={value}" for name, value in find_switches(settings).items() if name not in said.switches]
    return "\n".join([*lines, *switches])


def _torch_versions() -> dict[str, str]:
    if (spec := importlib.util.find_spec("torch")) and spec.origin:
        with suppress(OSError):
            return dict(_ASSIGNED.findall(Path(spec.origin).with_name("version.py").read_text()))
    return {}


def _driver() -> str | None:
    for path in DRIVERS:
        with suppress(OSError):
            return path.read_text().strip()
    return None
