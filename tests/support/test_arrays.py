"""The comparison that every differential test rests on must be able to fail."""

import numpy as np
import pytest

from tests.support.arrays import difference

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (np.float32([NAN, INF, -INF, 1.000001]), np.float32([NAN, INF, -INF, 1])),
        (np.float32([[1, 2]]), np.complex64([1 + 2j])),
        (np.array(["é"], object), np.array(["é".encode()], object)),
        (np.zeros((0, 2), "int8"), np.zeros((0, 2), "int8")),
    ],
)
def test_accepts(got, want):
    assert difference(got, want) == ""


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (np.float32(1.0001), np.float32(1)),
        (np.float64(1 + 1e-9), np.float64(1)),
        (np.float32(0), np.float32(NAN)),
        (np.float32(NAN), np.float32(0)),
        (np.float32(3e38), np.float32(INF)),
        (np.float32(-INF), np.float32(INF)),
        (np.float32([[1, -2]]), np.complex64([1 + 2j])),
        (np.int64(2**53), np.int64(2**53 + 1)),
        (np.int32(1), np.int64(1)),
        (np.float32([1]), np.float32(1)),
        (np.zeros((0, 2)), np.zeros((2, 0))),
        (np.array(["a"], object), np.array([b"b"], object)),
    ],
)
def test_rejects(got, want):
    assert difference(got, want)


def test_a_tolerance_of_zero_demands_equal_values():
    assert difference(np.nextafter(np.float32(1), np.float32(2)), np.float32(1), tolerance=0)
