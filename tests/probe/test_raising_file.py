from trimton.bisect.commits.clues import Clues

SCRIPT = """
@triton.jit
def uneven():
    tl.arange(0, 3)

uneven[(1,)]()
"""


def test_a_frontend_error_shows_the_file_that_raised_it(observe):
    assert Clues.of(observe(SCRIPT).failure, None, "", False).files[0] == "python/triton/language/semantic.py"
