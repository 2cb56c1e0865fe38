"""Kernels of any length around one real failure."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import corpus
from benchmarks.corpus import Sample
from benchmarks.measurement import Measurement
from benchmarks.runs import JOBS

LENGTHS = (200, 2000)
BORROWED_FROM = "layernorm-backward"  # the case whose failure this is
REASSIGNED_SHARE = 0.4
LOADS = 16  # at any length: with hundreds, Triton's own coalescing takes minutes, which is another failure
# Each reads the latest value, so none is dead.
_EXPRESSIONS = (
    "{latest} + {other}",
    "{latest} * {number} - {other}",
    "tl.maximum({latest}, {other}) + {number}",
    "tl.where({latest} > {number}, {other}, {latest})",
    "tl.abs({latest} - {other})",
)
_LOAD = "{latest} + tl.load(x_ptr + rows + {offset}, mask=rows < n, other=0.0)"
_START = ("rows = tl.program_id(0) * 16 + tl.arange(0, 16)", "v0 = tl.load(x_ptr + rows)")
# A sum that is carried by a loop and then used twice.
_FAILURE = (
    "tile = x_ptr + rows[:, None] * n + tl.arange(0, 256)[None, :]",
    "total = tl.zeros((16,), tl.float32)",
    "for start in range(0, n, 256):",
    "    total += tl.sum(tl.load(tile + start, mask=({latest} > 0)[:, None], other=0.0), 1)",
    "squared = total * total",
)
_END = "tl.store(out_ptr + rows, {latest})"
_SCRIPT = """\
import torch
import triton
import triton.language as tl


@triton.jit
def long_kernel(x_ptr, out_ptr, n):
    {body}


long_kernel[(4,)](torch.randn(64, 1024, device="cuda"), torch.empty(64, device="cuda"), 1024)
"""


def generate(length: int, folder: Path) -> Sample:
    script = folder / f"kernel_{length}.py"
    script.write_text(_SCRIPT.format(body="\n    ".join(_statements(length))))
    return replace(corpus.load(BORROWED_FROM), name=f"{length}-statements", script=script, reference_tokens=None)


def _statements(length: int) -> Iterator[str]:
    chance, names = random.Random(length), ["v0"]
    filler = length - len(_START) - len(_FAILURE) - 1
    forms = [_LOAD] * LOADS + chance.choices(_EXPRESSIONS, k=filler - LOADS)
    chance.shuffle(forms)
    yield from _START
    yield from (_assignment(form, names, chance) for form in forms[: filler // 2])
    yield from (line.format(latest=names[-1]) for line in _FAILURE)
    names.append("squared")
    yield from (_assignment(form, names, chance) for form in forms[filler // 2 :])
    yield _END.format(latest=names[-1])


def _assignment(form: str, names: list[str], chance: random.Random) -> str:
    """Leaves the name that it assigns at the end of `names`."""
    number, offset = round(chance.uniform(0.1, 2), 2), 16 * chance.randrange(1, 4000)
    value = form.format(latest=names[-1], other=chance.choice(names[:-1] or names), number=number, offset=offset)
    reassigns = chance.random() < REASSIGNED_SHARE
    names.append(names.pop(chance.randrange(len(names))) if reassigns else f"v{len(names)}")
    return f"{names[-1]} = {value}"


def summary(measurements: Sequence[Measurement]) -> Iterator[str]:
    for each in measurements:
        extra = (each.run.peak_bytes - each.plain.peak_bytes) / JOBS / 1e6
        yield f"{each.sample.name}: {extra:.0f} MB a job beyond the script's own {each.plain.peak_bytes / 1e6:.0f} MB"
    if len(measurements) > 1:
        short, long = measurements[0], measurements[-1]
        yield f"The longest kernel takes {long.run.seconds / short.run.seconds:.1f} times as long as the shortest"
