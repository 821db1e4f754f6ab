"""Compares arrays with TensorFlow's."""

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)

# Relative and absolute.
TOLERANCES = {
    BFLOAT16: (2e-2, 1e-2),
    np.dtype("float16"): (3e-3, 2e-3),
    np.dtype("float32"): (1e-5, 2e-6),
    np.dtype("float64"): (1e-11, 1e-12),
}


def is_float(dtype):
    return dtype in TOLERANCES


def plain(value):
    """An array in one form whoever made it: strings as bytes, quantised types as their integers."""
    array = np.asarray(value, object if isinstance(value, bytes | str) else None)
    if array.dtype.names:
        return array[array.dtype.names[0]]
    if array.dtype.kind in "OSU":
        texts = [x.encode() if isinstance(x, str) else bytes(x) for x in array.flat]
        return np.array(texts, object).reshape(array.shape)
    return array


def as_onnx(value):
    """As a converted model takes or gives it: a complex tensor gains a last axis of 2."""
    array = plain(value)
    return np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array


def largest_finite(*arrays):
    floats = [np.abs(x.astype("float64")) for x in map(as_onnx, arrays) if is_float(x.dtype)]
    return max((x[np.isfinite(x)].max(initial=0) for x in floats), default=0)


def difference(got, want, *, tolerance=1, scale=1):
    """How `got` differs from `want`, or "".

    `tolerance` multiplies both of TOLERANCES, and `scale` the absolute one.
    """
    is_complex = plain(want).dtype.kind == "c"
    got, want = as_onnx(got), as_onnx(want)
    if got.dtype != want.dtype or got.shape != want.shape:
        return f"is {got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}"
    with np.errstate(all="ignore"):
        same = np.asarray(got == want)
        if is_float(want.dtype):
            relative, absolute = TOLERANCES[want.dtype]
            a, b = got.astype("float64"), want.astype("float64")
            size = np.hypot(b[..., :1], b[..., 1:]) if is_complex else np.abs(b)
            close = np.abs(a - b) <= tolerance * (relative * size + absolute * scale)
            same = (a == b) | (np.isnan(a) & np.isnan(b)) | (close & np.isfinite(a - b))
    if same.all():
        return ""
    at = tuple(map(int, np.argwhere(~same)[0]))
    count = np.count_nonzero(~same)
    return f"differs in {count} of {want.size}: {list(at)} is {got[at]}, expected {want[at]}"
