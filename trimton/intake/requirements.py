"""The packages that a script needs beside torch and Triton."""

import re
from collections.abc import Iterable, Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from trimton.errors import BadInput
from trimton.intake.releases import version_pattern

MAX_REQUIREMENTS = 50

# The toolchain brings these, in versions that work together.
_PROVIDED = frozenset({"numpy", "pytest", "pytorch-triton", "pytorch-triton-rocm", "torch", "triton", "triton-rocm"})
# Where a distribution is not named after its module. The first that the text gives a version for is used.
_DISTRIBUTIONS = {
    "PIL": ("pillow",),
    "cv2": ("opencv-python-headless", "opencv-python"),
    "fbgemm_gpu": ("fbgemm-gpu", "fbgemm-gpu-genai"),
    "fla": ("fla-core", "flash-linear-attention"),
    "flashinfer": ("flashinfer-python",),
    "liger_kernel": ("liger-kernel", "liger-kernel-nightly"),
    "sklearn": ("scikit-learn",),
    "yaml": ("pyyaml",),
}
_COMPARISON = r"[<>=!~]"
_NAME_AND_VERSION = re.compile(r"[A-Za-z0-9][\w.*+!<>=~,-]{0,200}", re.ASCII)
_FILE_NAME = re.compile(r"\.(?:whl|zip|tgz|txt|tar(?:\.\w+)?)$", re.IGNORECASE)


def named_requirements(fields: Iterable[str]) -> tuple[str, ...]:
    """Each field may hold several, set apart by lines, commas or spaces."""
    text = " ".join(re.sub(r"(?m)(?:^|\s)#.*", "", "\n".join(fields)).split())
    text = re.sub(rf" ?({_COMPARISON}) ?", r"\1", text)
    specs = list(dict.fromkeys(filter(None, re.split(rf" |,(?!{_COMPARISON})", text))))
    if len(specs) > MAX_REQUIREMENTS:
        raise BadInput(f"There are more than {MAX_REQUIREMENTS} requirements: name only what the script imports.")
    return tuple(spec for spec in specs if _name(spec) not in _PROVIDED)


def find_requirements(imports: Iterable[str], text: str, named: Sequence[str]) -> dict[str, str]:
    """For each imported module that `named` does not cover, the version of its package that the text gives."""
    covered = _PROVIDED | set(map(_name, named))
    found = {}
    for module in sorted(imports)[:MAX_REQUIREMENTS]:
        distributions = _DISTRIBUTIONS.get(module, (canonicalize_name(module),))
        if covered.isdisjoint(distributions) and module.isascii() and not module.startswith("_"):
            found[module] = next(filter(None, (_pinned(name, text) for name in distributions)), "")
    return {module: spec for module, spec in found.items() if spec}


def _pinned(distribution: str, text: str) -> str | None:
    match = version_pattern(distribution.replace("-", "[-_]")).search(text)
    try:
        # A local or development build is not on the index; the release that it is named after usually is.
        return match and f"{distribution}=={Version(match['version']).public.partition('.dev')[0]}"
    except InvalidVersion:
        return None


def _name(spec: str) -> str:
    try:
        if _NAME_AND_VERSION.fullmatch(spec) and not _FILE_NAME.search(spec):
            return canonicalize_name(Requirement(spec).name)
    except InvalidRequirement:
        pass
    raise BadInput(
        f"The requirement {spec[:80]!r} is not a package's name and version: "
        "write it like fla-core==0.5.1, with no URL, path, extra or option."
    )
