"""Ops on strings."""

import numpy as np
import tensorflow as tf

from tests.ops.case import INDEX_TYPES, case

CONTRIB = ("--extra-domain", "ai.onnx.contrib")
FRAGMENTS = [*"aabZ09,,.-_]\\\"'  \t\n", "ab", "aa", ", ", "<br />", "É", "é", "日本", "🙂", "\x0b"]
INTEGERS = (tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64)


def sentences(d, shape, longest=8):
    def one():
        return "".join(d.choice(*FRAGMENTS) for _ in range(d.int(0, longest))).encode()

    return np.array([one() for _ in range(int(np.prod(shape)))], object).reshape(shape)


def text(d, shape=None, **options):
    return d.data(sentences(d, d.shape() if shape is None else shape), tf.string, **options)


def maybe_contrib(d):
    """It serves when the opset is fixed below 20."""
    if d.bool(0.85):
        d.flags(*CONTRIB)


@case("StringLower StringUpper StringStrip")
def unary(d):
    maybe_contrib(d)
    return d.op(input=text(d))


@case("StringLength")
def length(d):
    maybe_contrib(d)
    return d.op(input=text(d), unit=d.choice("BYTE", "UTF8_CHAR"))


@case("Substr")
def substr(d):
    maybe_contrib(d)
    shape, dtype, unit = d.shape(rank=(0, 2)), d.dtype(*INDEX_TYPES), d.choice("BYTE", "UTF8_CHAR")
    # Whole characters must come out, for Python to read them from the runtime.
    x = sentences(d, shape) + b"abc"
    if unit == "BYTE":
        x = np.vectorize(lambda s: s.decode("ascii", "ignore").encode(), [object])(x)
    each = d.choice([], shape)
    return d.op(
        input=d.data(x, tf.string),
        pos=d.arg(d.values(dtype, each, -3, 3), dtype),
        len=d.arg(d.values(dtype, each, -1, 6), dtype),
        unit=unit,
    )


PLAIN_PATTERNS = [
    "a",
    "aa",
    "<br />",
    "é",
    r"\.",
    ".",
    "a+",
    r"\s",
    r"\s+",
    r"\W+",
    r"\d",
    "[a-z]",
    "[]a]",
    "[^a-z ]",
    "[^a-zA-Z0-9]+",
    "[[:punct:]]",
    r"[!\"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']",
]
OTHER_PATTERNS = ["", "^a", "a*", "(a|b)+", "[a][b]", "[é日]", r"\pL+", r"(\w)(.)", "(?i)z.*", ".*"]


@case("StaticRegexReplace RegexReplace")
def replace(d):
    if d.bool():
        maybe_contrib(d)
        pattern, rewrite, everywhere = d.choice(*PLAIN_PATTERNS), d.choice("", " ", "éa"), True
    else:
        d.flags(*CONTRIB)
        pattern, everywhere = d.choice(*OTHER_PATTERNS, *PLAIN_PATTERNS), d.bool()
        rewrite = d.choice("", "-", r"<\0>")
    return d.op(input=text(d), pattern=pattern, rewrite=rewrite, replace_global=everywhere)


@case("StaticRegexReplace", refused="--extra-domain ai.onnx.contrib")
def replace_needs_contrib(d):
    return d.op(input=d.input(sentences(d, [2]), tf.string), pattern="(a|b)+c", rewrite="")


@case("StaticRegexFullMatch RegexFullMatch")
def full_match(d):
    maybe_contrib(d)
    x = d.data(sentences(d, d.shape(), longest=2), tf.string)
    return d.op(input=x, pattern=d.choice(*PLAIN_PATTERNS, *OTHER_PATTERNS))


@case("StringSplit")
def split(d):
    maybe_contrib(d)
    delimiter = d.choice(" ", ",", ", ", "aa\n", "")
    indices, values, shape = d.op(
        input=text(d, d.shape(rank=1)), delimiter=delimiter, skip_empty=d.bool()
    )
    # Single bytes need not be UTF-8, which Python takes from the runtime.
    return indices, values if delimiter else tf.equal(values, "a"), shape


@case("StringSplitV2")
def split_v2(d):
    maybe_contrib(d)
    return d.op(
        input=text(d, d.shape(rank=1)),
        sep=d.choice("", "", " ", ",", ", ", "aa", "é"),
        maxsplit=d.choice(-1, -1, 0, 1, 2),
    )


@case("StringJoin")
def join(d):
    maybe_contrib(d)
    shape = d.shape()
    inputs = [text(d, d.choice(shape, shape, [])) for _ in range(d.int(1, 4))]
    return d.op(inputs=inputs, separator=d.choice("", "/", ", "))


@case("ReduceJoin")
def reduce_join(d):
    maybe_contrib(d)
    shape = d.shape(rank=(1, 3))
    axes = d.arg(d.axis(len(shape))) if d.bool() else d.const(d.axes(len(shape)), tf.int32)
    return d.op(
        inputs=text(d, shape),
        reduction_indices=axes,
        keep_dims=d.bool(),
        separator=d.choice("", ", "),
    )


@case("StringNGrams")
def ngrams(d):
    maybe_contrib(d)
    splits = np.cumsum([0, *d.ints(d.int(1, 4), 0, 5)])
    return d.op(
        data=text(d, [splits[-1]]),
        data_splits=d.data(splits, d.dtype(*INDEX_TYPES)),
        separator=d.choice("", " "),
        ngram_widths=d.ints(d.int(1, 3), 1, 5),
        left_pad=d.choice("", "<"),
        right_pad=d.choice("", "END"),
        pad_width=d.choice(0, 0, -1, 1, 3),
        preserve_short_sequences=d.bool(),
    )


@case("StringToHashBucketFast StringToHashBucket")
def hash_bucket(d):
    maybe_contrib(d)
    # Each range of lengths has its own formula.
    lengths = [*range(20), 31, 32, 33, 63, 64, 65, 127, 128, 129, 300]
    # The contrib ops end a string at a zero byte.
    lowest = 1 if d.extra_flags else 0
    exact = np.array([bytes(d.ints(n, lowest, 127)) for n in lengths], object)
    x = d.choice(exact, exact[:17], sentences(d, d.shape(), 4), sentences(d, [2, 3], 100))
    name = "input" if d.name == "StringToHashBucketFast" else "string_tensor"
    return d.op(**{name: d.data(x, tf.string)}, num_buckets=d.choice(1, 5, 1000, 2**63 - 1))


@case("AsString")
def as_string(d):
    maybe_contrib(d)
    dtype = d.dtype(*INTEGERS, tf.bool, tf.string, tf.float32, tf.float32, tf.half, tf.bfloat16)
    x, options = d.values(dtype, d.shape()), {}
    if dtype.is_floating:
        x = x.astype(float) * d.choice(1, 1, 1e-5, 1e4, 1e33)
        x = np.where(np.isnan(x), np.nan, x).astype(dtype.as_numpy_dtype)
        options["precision"] = d.choice(-1, 0, 1, 12)
    if d.bool():
        options |= {"width": d.choice(-1, 0, 3, 25), "fill": d.choice("", " ", "0", "+", "-", "#")}
    return d.op(input=d.data(x, dtype), **options)


@case("AsString", tolerance=0)
def left_justified(d):
    maybe_contrib(d)
    return d.op(input=d.data(d.values(tf.string, d.shape()), tf.string), width=3, fill="-")


@case("StringToNumber", tolerance=0)
def to_number(d):
    dtype = d.dtype(tf.float32, tf.float64, tf.int32, tf.int64, tf.uint32, tf.uint64)
    numbers = [str(number) for number in d.values(dtype, [6])] + [" 12 ", "007"]
    if dtype.is_floating:
        numbers += ["1e39", "-1E-42", "+.5", "Inf", "0x10"]
    return d.op(string_tensor=d.data(numbers, tf.string), out_type=dtype)


@case("StringFormat")
def string_format(d):
    maybe_contrib(d)
    inputs = []
    for _ in range(d.int(1, 2)):
        dtype, shape = d.dtype(*INTEGERS, tf.bool, tf.string), d.shape(rank=(0, 3), high=7)
        inputs.append(text(d, shape) if dtype == tf.string else d.tensor(dtype, shape))
    return d.op(
        inputs=inputs,
        template=" and ".join(["x={}"] * len(inputs)) + ".",
        placeholder="{}",
        summarize=d.choice(3, 3, 1, 0, -1),
    )
