from hypothesis import given, settings
from hypothesis import strategies as st

from trimton.reduce.edit import Edit, Patch, first_compatible, splice

TEXT = "abcdefghijklmnopqrst"


def edit(start, end, text=""):
    return Edit((Patch(start, end, text),), key=None)


def test_insertions_at_one_place_keep_their_order():
    assert splice("ac", [edit(1, 1, "1"), edit(1, 2, "C"), edit(1, 1, "2")]) == "a12C"


def test_a_patch_that_two_edits_share_is_applied_once():
    shared = Patch(0, 0, "p, ")
    edits = [Edit((shared, Patch(0, 1, "X")), 1), Edit((shared, Patch(1, 2, "Y")), 2)]
    assert splice("ab", first_compatible(edits, 2)) == "p, XY"


def test_an_edit_inside_an_earlier_one_is_left_out():
    outer, inner, inserted, beside = edit(2, 8), edit(3, 4), edit(5, 5, "!"), edit(8, 9)
    assert first_compatible([outer, inner, inserted, beside], 4) == [outer, beside]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 5)), max_size=8, unique=True))
def test_compatible_edits_all_take_effect_and_touch_nothing_else(spans):
    edits = [edit(start, start + length, str(number)) for number, (start, length) in enumerate(spans)]
    patches = [chosen.patches[0] for chosen in first_compatible(edits, len(edits))]
    result = splice(TEXT, first_compatible(edits, len(edits)))
    untouched = [c for i, c in enumerate(TEXT) if not any(patch.start <= i < patch.end for patch in patches)]
    assert [c for c in result if c.isalpha()] == untouched
    assert sorted(c for c in result if c.isdigit()) == [patch.text for patch in patches]
