from contextlib import suppress
from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.intake.samples import ASSERTION, SCRIPT, TRACEBACK, reproducer, tarred, zipped
from trimton.intake import read_environment, read_text, read_upload
from trimton.model.case import Hints
from trimton.model.errors import BadInput
from trimton.model.targets import TARGETS

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=75)

SAMPLE_LINES = f"{SCRIPT}{TRACEBACK}{ASSERTION}{reproducer()}```\n= FAILURES =\n_ t _\nE x\nGPU: T4".split("\n")
jumbles = st.lists(st.sampled_from(SAMPLE_LINES) | st.text(max_size=8), max_size=30).map("\n".join)
prose = st.lists(
    st.sampled_from(
        ["", "Output", "It's odd (really", "Note: this fails", "for example:", "[bot]", "@bot hi", ASSERTION, TRACEBACK]
    ),
    max_size=6,
).map("\n".join)


def check_case_or_refusal(name, content):
    with suppress(BadInput):
        case = read_upload(name, content, Hints())
        assert "\r" not in case.source
        assert all(not path.startswith(("/", ".")) and ".." not in PurePosixPath(path).parts for path in case.files)


@seeded
@given(st.text(max_size=9), st.sampled_from(["", ".py", ".mlir"]), st.binary(max_size=40) | jumbles.map(str.encode))
def test_any_upload_gives_a_case_or_a_refusal(stem, suffix, content):
    check_case_or_refusal(stem + suffix, content)


@seeded
@given(st.sampled_from([zipped, tarred, lambda files: tarred(files, "w")[:1536]]), st.integers(0), st.integers(0, 255))
def test_any_damage_to_an_archive_gives_a_case_or_a_refusal(pack, position, byte):
    content = bytearray(pack({"a/x.py": SCRIPT}))
    content[position % len(content)] = byte
    check_case_or_refusal("case", bytes(content))


@seeded
@given(prose, prose, st.sampled_from(["", "```\n"]))
def test_prose_around_a_script_never_changes_it(before, after, fence):
    assert read_text(f"Title here\n{before}\n{fence}{SCRIPT}{fence}{after}", Hints()).source == SCRIPT


@seeded
@given(
    st.tuples(st.integers(3, 9), st.integers(0, 20), st.integers(0, 3)).map(lambda parts: ".".join(map(str, parts))),
    st.sampled_from(["triton==", "Triton: v", "triton      ", "pytorch-triton ", "| Triton | ", '"triton": "']),
    st.sampled_from(list(TARGETS.values())),
    prose,
)
def test_a_release_and_a_card_are_found_among_prose(release, label, target, noise):
    environment = read_environment(Hints(), f"{noise}\n{label}{release}\n{noise}\nGPU: {target.card}\n{noise}")
    assert (environment.triton, environment.targets) == (release, (target,))


@seeded
@given(st.text(max_size=12) | st.text("gfxsm_0129.ac +v", max_size=9), st.sampled_from(["triton", "gpu"]))
def test_any_flag_gives_a_value_or_a_refusal(value, flag):
    with suppress(BadInput):
        environment = read_environment(Hints(**{flag: value}))
        assert environment.triton or environment.targets or not value.strip()


@pytest.mark.parametrize("unit", [" ", "#", '"', "(", "_", "=", "A100 ", "triton ", "import a\n(\n", "{-#\n", "```\n"])
def test_a_long_repetitive_text_ends_with_its_failure(unit):
    # A parser that is quadratic on any of these would take hours.
    text = f"{TRACEBACK}{unit * (400_000 // len(unit))}\n{TRACEBACK}"
    assert read_text(text, Hints()).reported[0].function == "pick_grid"
