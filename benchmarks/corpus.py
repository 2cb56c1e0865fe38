"""The cases and their answers."""

import json
from dataclasses import dataclass
from pathlib import Path

from trimton.intake import read_case
from trimton.model.case import Case, Hints
from trimton.reduce.python.size import count_tokens

CASES = Path(__file__).parent / "cases"


@dataclass(frozen=True)
class Sample:
    name: str
    script: Path
    triton: str
    target: str
    kind: str
    match: str
    requirements: tuple[str, ...] = ()
    reference_tokens: int | None = None

    @property
    def flags(self) -> list[str]:
        return [f"--triton={self.triton}", f"--gpu={self.target}", *(f"--require={spec}" for spec in self.requirements)]

    def as_case(self) -> Case:
        return read_case(self.script, Hints(self.triton, self.target, requirements=self.requirements))


def answers(name: str) -> dict:
    return json.loads((CASES / name / "case.json").read_text())


def is_compiled(name: str) -> bool:
    """Those that go through `torch.compile` have a benchmark of their own."""
    return "torch" in answers(name)


def simulated_names() -> list[str]:
    """The `library-*` cases have a benchmark of their own too."""
    names = sorted(path.parent.name for path in CASES.glob("*/case.json"))
    apart = [name for name in names if is_compiled(name) or name.startswith("library-")]
    return [name for name in names if not answers(name)["needs_gpu"] and name not in apart]


def is_held_out(name: str) -> bool:
    """The reducer was not tuned on it."""
    return answers(name).get("held_out", False)


def load(name: str) -> Sample:
    known, reference = answers(name), CASES / name / "reference.py"
    return Sample(
        name,
        CASES / name / "repro.py",
        *(known[field] for field in ("triton", "target", "kind", "match")),
        tuple(known.get("requirements", ())),
        count_tokens(reference.read_text()) if reference.exists() else None,
    )
