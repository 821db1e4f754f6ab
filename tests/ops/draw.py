"""The seeded source of everything that varies in a case."""

import math
import random

import ml_dtypes
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from tests.ops.case import ALL_TYPES, PORTABLE_TYPES

TEXTS = (
    "",
    "a",
    "b",
    "A",
    "ab",
    "a b",
    " a",
    "abc,d",
    "0",
    "12",
    "-3.5",
    "Hello world",
    "é",
    "日本",
)
FINITE_EDGES = (0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, -1.5, 2.5, -2.5)
WILD_EDGES = (math.nan, math.inf, -math.inf, 30.0, -30.0, 100.0, -100.0, 1e4, 1e-4, -1e-4)
# The first integers that float32 and float64 cannot hold, and the first past 32 bits.
LARGE_INTEGERS = (2**24 + 1, 2**31, 2**32 + 1, 2**53 + 1, 2**53 + 2, 2**63)


class Draw:
    """Draws for one graph, and records what the harness needs to run it. Bounds are inclusive.

    A `portable` graph keeps to what every format takes: where there is a choice, it has an
    input, no size of 0, and PORTABLE_TYPES.
    """

    def __init__(self, op, seed, portable=False):
        self.name = op
        self._portable = portable
        self._random = random.Random(seed)
        self.rng = np.random.default_rng(self._random.getrandbits(64))
        self._openness = self._random.choices(["static", "dims", "rank"], [50, 45, 5])[0]
        self._feeds_arguments = self.bool(0.3)
        self.feeds = {}
        self.constants = []
        self.extra_flags = []
        self.first = []
        self.expected = None
        self.checker = None

    def op(self, **arguments):
        """Adds the case's op to the graph, as tf.raw_ops does."""
        return getattr(tf.raw_ops, self.name)(**arguments)

    # Plain choices.

    def bool(self, chance=0.5):
        return self._random.random() < chance

    def int(self, low, high):
        return self._random.randint(low, high)

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def float(self, low, high):
        return self._random.uniform(low, high)

    def choice(self, *options):
        return self._random.choice(options)

    def permutation(self, count):
        return self._random.sample(range(count), count)

    def axis(self, rank):
        """An axis, counted from either end."""
        return self.int(-rank, rank - 1)

    def axes(self, rank, least=0):
        """Distinct axes in any order, each counted from either end."""
        chosen = self.permutation(rank)[: self.int(least, rank)]
        return [axis - rank if self.bool(0.3) else axis for axis in chosen]

    def dtype(self, *options, attr="T"):
        """One of `options`, or of all that the op allows for `attr`. The first is the likeliest."""
        if not options:
            (definition,) = [a for a in op_def_registry.get(self.name).attr if a.name == attr]
            allowed = definition.allowed_values.list.type
            options = [t for t in ALL_TYPES if not allowed or t.as_datatype_enum in allowed]
        if self._portable and tf.float32 in map(tf.as_dtype, options):
            options = [t for t in options if tf.as_dtype(t) in PORTABLE_TYPES]
        return tf.as_dtype(options[0] if self.bool(0.3) else self.choice(*options))

    def shape(self, rank=(0, 4), low=1, high=5, empty=True):
        """`rank` is a number or a range. With `empty`, one shape in twelve has a size of 0."""
        sizes = self.ints(self.int(*rank) if isinstance(rank, tuple) else rank, low, high)
        if sizes and empty and not self._portable and self.bool(1 / 12):
            sizes[self.int(0, len(sizes) - 1)] = 0
        return sizes

    def broadcasting_to(self, shape):
        """A shape that broadcasts to `shape`."""
        if self.bool(0.4):
            return list(shape)
        return [1 if self.bool(0.3) else size for size in shape[self.int(0, len(shape)) :]]

    def broadcastable(self, count=2, **shape_options):
        """Shapes that broadcast together."""
        shape = self.shape(**shape_options)
        return [self.broadcasting_to(shape) for _ in range(count)]

    # Arrays.

    def values(self, dtype, shape, low=None, high=None, *, finite=False, nonzero=False):
        """An array, often with zeros and ties.

        Unless it is `finite`, complex or has a bound, it often has NaN, infinities, large and tiny
        magnitudes, or the integers at the type's ends and above 2^24 and 2^53.
        """
        dtype = tf.as_dtype(dtype)
        count = math.prod(shape)
        wild = not finite and low is None and high is None
        if dtype == tf.string:
            flat = np.array([self.choice(*TEXTS).encode() for _ in range(count)], object)
        elif dtype == tf.bool:
            flat = self.rng.random(count) < self.choice(0.5, 0.5, 0.1, 0.9)
        elif dtype.is_complex:
            flat = self._floats(count, low, high, False) + 1j * self._floats(
                count, low, high, False
            )
        elif dtype.is_floating:
            flat = self._floats(count, low, high, wild)
        else:
            flat = self._integers(np.dtype(dtype.name.removeprefix("q")), count, low, high, wild)
        if nonzero:
            flat[flat == 0] = 1 if high is None or high >= 1 else high or low
        return flat.astype(dtype.as_numpy_dtype).reshape(shape)

    def distinct(self, dtype, shape):
        """An array without ties, as far as the type has that many values."""
        dtype = tf.as_dtype(dtype)
        count = math.prod(shape)
        flat = self.rng.permutation(count) - (0 if dtype.is_unsigned else count // 2)
        return (flat / 4 if dtype.is_floating else flat).astype(dtype.as_numpy_dtype).reshape(shape)

    def indices(self, shape, size, dtype=None, *, negative=False, unique=False):
        """Indices into an axis of `size`; int32 or int64 unless `dtype` says."""
        dtype = tf.as_dtype(dtype or self.choice(tf.int32, tf.int64))
        self.require(math.prod(shape) <= size or (size > 0 and not unique))
        flat = self.rng.choice(size, math.prod(shape), replace=not unique)
        if negative:
            flat -= size * (self.rng.random(flat.size) < 0.3)
        return flat.astype(dtype.as_numpy_dtype).reshape(shape)

    def _floats(self, count, low, high, wild):
        if low is None:
            low = -4 if high is None else min(-4, high - 4)
        if high is None:
            high = max(4, low + 4)
        flat = self.rng.uniform(low, high, count)
        if self.bool(0.3):
            flat = np.clip(np.round(flat * 2) / 2, low, high)
        edges = [x for x in FINITE_EDGES if low <= x <= high]
        return self._sprinkle(flat, edges + list(WILD_EDGES) * 2 * wild)

    def _integers(self, dtype, count, low, high, wild):
        ends = ml_dtypes.iinfo(dtype)
        if low is None:
            low = -9 if high is None else min(-9, high - 9)
        if high is None:
            high = max(9, low + 9)
        low, high = max(low, ends.min), min(high, ends.max)
        flat = self.rng.integers(low, high, count, dtype, endpoint=True)
        edges = [x for x in (0, 1, -1, low, high) if low <= x <= high]
        if wild:
            large = [sign * x for x in LARGE_INTEGERS for sign in (1, -1)]
            edges += [ends.min, ends.max, *(x for x in large if ends.min <= x <= ends.max)]
        return self._sprinkle(flat, edges)

    def _sprinkle(self, flat, edges):
        if edges and self.bool(0.4):
            at = np.flatnonzero(self.rng.random(flat.size) < 0.3)
            flat[at] = np.array([self.choice(*edges) for _ in at], flat.dtype)
        return flat

    # Tensors of the graph. `value` is an array, or a list or number with its `dtype`.

    def input(self, value, dtype=None, *, static=(), ranked=False):
        """A fed tensor. Its declared shape may be open, except in the axes `static` (True: all).

        Its rank may be unknown too, unless it is `ranked` or has static axes.
        """
        array, dtype = _as_array(value, dtype)
        shape = list(array.shape)
        if static is not True and self._openness != "static":
            kept = {axis % array.ndim for axis in static}
            shape = [n if axis in kept or self.bool(0.4) else None for axis, n in enumerate(shape)]
            if self._openness == "rank" and not ranked and not kept:
                shape = None
        return self.feed(tf.compat.v1.placeholder(dtype, shape, name="x"), array)

    def const(self, value, dtype=None):
        array, dtype = _as_array(value, dtype)
        self.constants.append(array)
        return tf.constant(array, dtype)

    def arg(self, value, dtype=None):
        """An axis, a size or the like: usually constant, else fed with a static shape."""
        if self._feeds_arguments and self.bool(0.7):
            return self.input(value, dtype, static=True)
        return self.const(value, dtype)

    def data(self, value, dtype=None, **input_options):
        """An operand: usually an input, else a constant."""
        if self.bool(0.15) and (self.feeds or not self._portable):
            return self.const(value, dtype)
        return self.input(value, dtype, **input_options)

    def tensor(self, dtype, shape, low=None, high=None, *, static=(), ranked=False, **options):
        """data() of values()."""
        array = self.values(dtype, shape, low, high, **options)
        return self.data(array, dtype, static=static, ranked=ranked)

    def feed(self, tensor, value):
        """Makes any tensor of the graph an input."""
        self.feeds[tensor.name] = _as_array(value, tensor.dtype.base_dtype)[0]
        return tensor

    # How the graph is run and judged.

    def require(self, holds):
        """Draws again unless `holds`."""
        if not holds:
            raise ValueError("a requirement of the case does not hold")

    def flags(self, *flags):
        """More arguments for `thaw convert`."""
        self.extra_flags += flags

    def before(self, *operations):
        """TensorFlow runs these first, as it does initialisers."""
        self.first += operations

    def reference(self, *expected):
        """Tensors or arrays, one per output, for a form that has no kernel on TensorFlow's CPU."""
        self.expected = list(expected)

    def check(self, checker):
        """`checker(got, want)` asserts on two lists of arrays, in place of comparing values."""
        self.checker = checker


def _as_array(value, dtype):
    """Python's numbers become int32 and float32, as in TensorFlow; so does an empty list int32."""
    if dtype is None:
        dtype = np.asarray(value).dtype
        if dtype.kind in "OSU":
            dtype = tf.string
        elif not isinstance(value, np.ndarray | np.generic):
            narrower = {"i": tf.int32, "f": tf.float32 if np.size(value) else tf.int32}
            dtype = narrower.get(dtype.kind, dtype)
    dtype = tf.as_dtype(dtype)
    return np.asarray(value, object if dtype == tf.string else None).astype(
        dtype.as_numpy_dtype
    ), dtype
