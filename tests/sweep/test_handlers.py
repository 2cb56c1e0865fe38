import contextlib
import unittest

import pytest

from trimton.probe.sweep.handlers import may_be_caught


@contextlib.contextmanager
def tidy():
    try:
        yield
    finally:
        pass


@contextlib.contextmanager
def forgiving():
    try:
        yield
    except ValueError:
        pytest.skip()


@contextlib.contextmanager
def nested():
    with forgiving():
        yield


def expecting():
    return contextlib.suppress(ValueError)


class Timer:
    def __enter__(self):
        pass

    def __exit__(self, *_):
        return False


class Swallower(Timer):
    def __exit__(self, kind, *_):
        return kind is ValueError


@pytest.mark.parametrize(
    ("make", "catches"),
    [
        *((each, False) for each in (tidy, Timer, contextlib.nullcontext)),
        *((each, True) for each in (forgiving, nested, expecting, Swallower)),
    ],
)
def test_context_managers(make, catches):
    with make():
        assert may_be_caught(ValueError) is catches
    manager = make()
    with manager:
        assert may_be_caught() is catches
    assert not may_be_caught()


def test_expected_errors():
    answers = []

    def fail():
        answers.append(may_be_caught(ValueError))
        raise ValueError

    with pytest.raises(ValueError):
        fail()
    pytest.raises(ValueError, fail)  # noqa: RUF061 (users write it)
    unittest.TestCase().assertRaises(ValueError, fail)
    assert answers == [True] * 3


def test_a_handler_counts_for_its_own_errors_and_body():
    try:
        answers = [may_be_caught(kind) for kind in (KeyError, ValueError, None)]
    except (LookupError, OSError):
        raise AssertionError from None
    else:
        answers.append(may_be_caught())
    assert answers == [True, False, True, False]
