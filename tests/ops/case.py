"""How a case is declared, and the names that cases use."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf

raw = tf.raw_ops

FLOATS = (tf.float32, tf.float64, tf.float16, tf.bfloat16)
SIGNED = (tf.int32, tf.int64, tf.int16, tf.int8)
UNSIGNED = (tf.uint8, tf.uint16, tf.uint32, tf.uint64)
INTEGERS = SIGNED + UNSIGNED
REALS = FLOATS + INTEGERS
COMPLEX = (tf.complex64, tf.complex128)
NUMBERS = REALS + COMPLEX
ALL_TYPES = (*NUMBERS, tf.bool, tf.string)
INDEX_TYPES = (tf.int32, tf.int64)
# Those in which every format computes.
PORTABLE_TYPES = (tf.float32, tf.int32, tf.uint8, tf.bool)


@dataclass(frozen=True)
class Case:
    name: str  # family.function.Op
    build: Callable
    op: str
    # The ops that every graph of the case holds besides `op`, and so proves too.
    also: str = ""
    # Multiplies the tolerances of the output's type. 0 demands equal values.
    tolerance: float = 1
    # The results are sums, so the absolute tolerance grows with the largest input or output.
    accumulates: bool = False
    # thaw must refuse every graph, with this text in the message.
    refused: str = ""
    # The GraphDef version to build at, for an op that later versions reject.
    producer: int | None = None
    # How many graphs this case gets for each one of a usual case.
    weight: int = 1

    @property
    def ops(self):
        return f"{self.op} {self.also}".split()


_cases = {}


def case(ops="", **options):
    """Makes one Case for each of the space-separated `ops`. `options` are Case's fields."""

    def register(build):
        family = build.__module__.rpartition(".")[2]
        for op in ops.split() or [""]:
            name = ".".join(filter(None, [family, build.__name__, op]))
            assert name not in _cases, f"{name} is defined twice"
            _cases[name] = Case(name, build, op, **options)
        return build

    return register


def load_cases():
    """Every case in cases/."""
    for file in sorted((Path(__file__).parent / "cases").glob("*.py")):
        importlib.import_module(f"tests.ops.cases.{file.stem}")
    return list(_cases.values())
