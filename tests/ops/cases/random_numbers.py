"""Random ops by their distribution, and stateless ones by their very numbers."""

import numpy as np
import tensorflow as tf

from tests.ops.case import FLOATS, INDEX_TYPES, case, raw

SHAPE = [200, 100]


def assert_same_distribution(got, want):
    """Kolmogorov and Smirnov's test, at a level that 20,000 true draws miss once in 10^10."""
    assert got.shape == want.shape
    got, want = (np.sort(x.astype(np.float64), axis=None) for x in (got, want))
    points = np.concatenate([got, want])
    gap = np.searchsorted(got, points, "right") - np.searchsorted(want, points, "right")
    assert np.abs(gap).max() / got.size < 0.035


@case("RandomUniform RandomStandardNormal TruncatedNormal")
def continuous(d):
    def check(got, want):
        first, second = (x.astype(np.float64).ravel() for x in got)
        assert_same_distribution(got[0], want[0])
        assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
        if d.name == "RandomUniform":
            assert 0 <= first.min() <= first.max() < 1
        if d.name == "TruncatedNormal":
            assert np.abs(first).max() <= 2

    d.check(check)
    shape, dtype = d.arg(SHAPE, d.dtype(*INDEX_TYPES)), d.dtype(*FLOATS)
    return [d.op(shape=shape, dtype=dtype, seed=seed) for seed in (1, 2)]


def integer_range(d):
    dtype = d.dtype(*INDEX_TYPES)
    low, high = d.choice((0, 2), (-5, 7), (10, 11), (dtype.min, dtype.max))
    return low, high, {"minval": d.arg(low, dtype), "maxval": d.arg(high, dtype)}


@case("RandomUniformInt")
def integers(d):
    low, high, bounds = integer_range(d)

    def check(got, want):
        assert_same_distribution(got[0], want[0])
        assert_same_distribution(got[0] % 4, want[0] % 4)
        assert low <= got[0].min() <= got[0].max() < high

    d.check(check)
    return d.op(shape=d.arg(SHAPE), seed=1, **bounds)


@case("Multinomial")
def categories(d):
    def check(got, want):
        for row in range(2):
            assert_same_distribution(got[0][row], want[0][row])
        assert impossible not in got[0]

    d.check(check)
    dtype, impossible = d.dtype(tf.float32, tf.float64, tf.float16), d.int(0, 4)
    logits = d.values(dtype, [2, 5], -2, 2)
    logits[:, impossible] = d.choice(-np.inf, np.inf, np.nan)
    samples, output = d.arg(20000), d.dtype(*INDEX_TYPES)
    return d.op(logits=d.data(logits), num_samples=samples, output_dtype=output, seed=1)


@case("RandomShuffle")
def shuffle(d):
    rows = np.arange(4000).reshape(2000, 2)

    def check(got, _):
        np.testing.assert_array_equal(got[0][np.argsort(got[0][:, 0])], rows)
        assert abs(np.corrcoef(got[0][:, 0], rows[:, 0])[0, 1]) < 0.15

    d.check(check)
    return d.op(value=d.data(rows, d.dtype(tf.float32, tf.int64)))


def seed(d):
    return d.tensor(d.dtype(*INDEX_TYPES), [2])


def stateless(d, **arguments):
    shape = d.arg(d.shape((0, 3)), d.dtype(*INDEX_TYPES))
    if not d.name.endswith("V2"):
        return d.op(shape=shape, seed=seed(d), **arguments)
    key, counter = d.tensor(tf.uint64, [1]), d.tensor(tf.uint64, [2])
    return d.op(shape=shape, key=key, counter=counter, alg=d.const(d.choice(1, 3)), **arguments)


@case("StatelessRandomUniform StatelessRandomUniformV2", tolerance=0)
@case("StatelessRandomNormal StatelessRandomNormalV2")
def stateless_floats(d):
    return stateless(d, dtype=d.dtype(*FLOATS))


@case("StatelessRandomUniformInt StatelessRandomUniformIntV2")
def stateless_integers(d):
    return stateless(d, **integer_range(d)[2])


@case("StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2")
def stateless_bits(d):
    return stateless(d, dtype=d.dtype(tf.uint32, tf.uint64, *INDEX_TYPES))


@case("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", also="StatelessRandomGetAlg")
def key_and_counter(d):
    return d.op(seed=seed(d)), raw.StatelessRandomGetAlg()


@case("StatelessRandomUniformV2", refused="other than Philox")
def three_fry(d):
    key, counter = d.tensor(tf.uint64, [1]), d.tensor(tf.uint64, [2])
    return d.op(shape=[2], key=key, counter=counter, alg=2)
