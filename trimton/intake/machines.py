"""The versions of torch, Python, CUDA or ROCm, and the driver that a text names."""

import re
from collections.abc import Sequence
from functools import partial

from trimton.intake.mentions import Standing, standing_of
from trimton.intake.versions import version_pattern
from trimton.model.case import Machine

_GAP = r"""(?:[ \t:：=|*`"'({_.-]|version|(?<=version)\n|(?<=[:{])\n){1,60}+v?"""  # noqa: RUF001
_DOTTED = r"(\d{1,2}\.\d{1,2}(?:\.\d{1,6})?)(?![\dA-Za-z])"


def _after(name: str, version: str = _DOTTED) -> str:
    return rf"(?<![a-z0-9_./-])(?:{name}){_GAP}{version}"


def _patterns(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(each, re.IGNORECASE) for each in patterns]


_BUILD = r"(\d[\w.+]{2,60})"
_TORCH = [
    *_patterns(_after("pytorch version", _BUILD)),
    version_pattern("(?:py)?torch"),
    *_patterns(_after(r'(?:py)?torch": ?\{\s{0,20}"version', _BUILD)),
]
# In order of trust. What torch was built with is what ran; nvidia-smi names only the newest that its driver allows.
_CUDA = _patterns(
    _after(r"cuda used to build pytorch|torch\.version\.cuda"),
    r"torch[^\n+]{0,40}\+cu(\d\d)(\d)\b",
    r"torch[^\n]{0,80}[_-]cuda(\d\d\.\d)(?!\d)",  # conda's build, or an image's tag
    _after(r"pytorch-cuda|nvidia-cuda-runtime(?:-cu\d\d)?"),
    _after(r"cuda[ _-](?:runtime|toolkit)|cuda compilation tools, release|nvcc"),
    _after("(?:nvidia/)?cuda"),
    r"\+cu(\d\d)(\d)\b",
)
_ROCM = _patterns(
    _after(r"rocm used to build pytorch|torch\.version\.hip"),
    rf"\+rocm{_DOTTED}",
    _after("rocm"),
    _after(r"hip(?:[ _-]runtime)?"),
)
_PYTHON = _patterns(_after("c?python3?", r"(3\.\d{1,2}(?:\.\d{1,2})?)(?!\d)"), r"/python(3\.\d{1,2})/")
_DRIVER = _patterns(
    _after(r"(?:(?:nvidia|gpu|amdgpu|cuda)[_-])?driver|nvidia-smi", r"(\d{3}(?:\.\d{1,3}){0,2})(?![\dA-Za-z])"),
    _after(r"(?<!cuda )(?:(?:gpu|amdgpu)[_-])?driver|amdgpu"),
    r"driver_version[^\n]{0,200}\n[^\n]{0,200}?(?<![\d.])(\d{3}\.\d{2,3}(?:\.\d{2})?)(?=,|\r?\n|$)",  # nvidia-smi's CSV
)
_MOST_MENTIONS = 50


def find_machine(*texts: str) -> Machine:
    """Each version comes from the first text that has it."""
    find = partial(_find, texts)
    return Machine(find(_TORCH), find(_PYTHON), find(_CUDA), find(_ROCM), find(_DRIVER))


def _find(texts: Sequence[str], patterns: Sequence[re.Pattern[str]]) -> str | None:
    for text in texts:
        for pattern in patterns:
            for _, match in zip(range(_MOST_MENTIONS), pattern.finditer(text), strict=False):
                if standing_of(text, match, Standing.PROSE) < Standing.WORKING:
                    return match.groupdict().get("version") or ".".join(match.groups())
    return None
