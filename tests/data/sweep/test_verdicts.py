"""Tests whose outcome, as pytest has it, is not the sweep's."""

import unittest

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def fill(p, N: tl.constexpr):
    tl.store(p + tl.arange(0, N), 1.0)


@triton.jit
def asserts(p):  # in Triton 3.6.0, which makes an exception of it
    x = tl.zeros((32, 16), tl.float32)
    tl.store(p, tl.sum(tl.dot(x, tl.trans(x)) * tl.cumsum(tl.zeros((32, 1), tl.float32))))


def filled(size=64):
    fill[(1,)](x := torch.zeros(64, device="cuda"), size)
    return x


def crash():
    asserts[(1,)](torch.zeros(1, device="cuda"))


def test_swallows_a_crash():
    try:
        crash()
    except Exception:
        filled()


def test_skips_on_a_crash():
    try:
        crash()
    except RuntimeError:
        pytest.skip()


def test_expects_a_crash():
    with pytest.raises(RuntimeError):
        crash()


@pytest.mark.parametrize("expectation", [pytest.raises(RuntimeError)])
def test_is_given_an_expectation(expectation):
    with expectation:
        crash()


@pytest.mark.xfail
def test_xfails_on_a_crash():
    crash()


@pytest.mark.xfail(False, reason="on another GPU")
def test_xfails_elsewhere():
    filled(3)
    filled(2)


@pytest.mark.xfail(strict=True)
def test_is_known_to_be_inexact():
    torch.testing.assert_close(filled(), filled() + 1)


@pytest.mark.xfail(strict=True, raises=triton.CompilationError)
def test_compiles_after_all():
    assert filled()[0] == 1


def test_expects_checks_to_fail():
    x = filled()
    with pytest.raises(AssertionError):
        torch.testing.assert_close(x, torch.zeros_like(x))
    with pytest.raises(AssertionError):
        assert (x == 0).all()
    filled(4)


def test_fails_by_hand():
    error = (filled() - 1).abs().max().item()
    if error > 1e-3:
        pytest.fail(f"off by {error}")


@pytest.mark.xfail
def test_xfail_hides_a_gap():
    torch._C._cuda_getCompiledVersion()


def test_steered():
    if filled().sum() > 0:
        filled(8)


def test_steered_too():
    for _ in range(int(filled().sum())):
        filled(8)


def test_host_error():
    raise ValueError("a typo")


@pytest.fixture(scope="module")
def broken():
    fill.warmup(torch.float32, 3, grid=(1,))


@pytest.mark.parametrize("number", [1, 2])
def test_shares(broken, number):
    pass


class Case(unittest.TestCase):
    def test_goes_on(self):
        filled(3)
        filled(16)

    def test_expects_a_crash(self):
        self.assertRaises(RuntimeError, crash)
        with self.assertRaisesRegex(RuntimeError, "failed"):
            crash()

    @unittest.expectedFailure
    def test_expected_failure(self):
        crash()

    @unittest.expectedFailure
    def test_is_known_to_be_inexact(self):
        self.assertEqual(filled().sum().item(), 3)
