"""Links into Triton's repository."""

from trimton.model.toolchain import is_release

COMPARE = "https://github.com/triton-lang/triton/compare"
COMMIT = "https://github.com/triton-lang/triton/commit"
UNTAGGED = frozenset({"2.2.0", "2.3.0", "2.3.1"})


def commits_between(older: str, newer: str) -> str | None:
    """None unless both have a tag."""
    is_tagged = all(is_release(label) and label not in UNTAGGED for label in (older, newer))
    return f"{COMPARE}/v{older}...v{newer}" if is_tagged else None
