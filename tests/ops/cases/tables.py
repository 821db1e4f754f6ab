"""Hash tables. Those from assets and checkpoints are in tests/core/tf_parser/test_tables.py."""

import numpy as np
import tensorflow as tf

from tests.ops.case import case

KEY_TYPES = (tf.int64, tf.string, tf.int32)
VALUE_TYPES = (tf.int64, tf.string, tf.float32, tf.int32, tf.float64, tf.bool)


def raw_op(d, name):
    """The op of the case's own generation: with references, or V2 with resources."""
    return getattr(tf.raw_ops, name + "V2" * d.name.endswith("V2"))


def find_and_size(d, table, key_type, value_type, value_shape=(), full_default=False):
    shape = d.shape(rank=(0, 3))
    default_shape = [*shape, *value_shape] if full_default else value_shape
    found = raw_op(d, "LookupTableFind")(
        table_handle=table,
        keys=d.tensor(key_type, shape),
        default_value=d.arg(d.values(value_type, default_shape), value_type),
    )
    return found, raw_op(d, "LookupTableSize")(table_handle=table)


def immutable(d, fill):
    key_type, value_type = d.dtype(*KEY_TYPES), d.dtype(*VALUE_TYPES)
    keys = np.unique(d.values(key_type, [d.int(1, 12)]))
    table = raw_op(d, "HashTable")(key_dtype=key_type, value_dtype=value_type)
    values = d.const(d.values(value_type, keys.shape), value_type)
    d.before(fill(table_handle=table, keys=d.const(keys, key_type), values=values))
    return find_and_size(d, table, key_type, value_type)


@case("InitializeTable LookupTableImport", also="HashTable LookupTableFind LookupTableSize")
def immutable_v1(d):
    return immutable(d, d.op)


@case(
    "InitializeTableV2 LookupTableImportV2", also="HashTableV2 LookupTableFindV2 LookupTableSizeV2"
)
def immutable_v2(d):
    return immutable(d, d.op)


def mutable(d):
    d.flags("--reset-state")
    key_type, value_type = d.dtype(*KEY_TYPES), d.dtype(*VALUE_TYPES)
    value_shape = [d.int(1, 3)] if "OfTensors" in d.name else []
    options = {"value_shape": value_shape} if value_shape else {}
    table = d.op(key_dtype=key_type, value_dtype=value_type, **options)
    done = []
    for _ in range(d.int(1, 2)):
        count = d.int(0, 8)
        with tf.control_dependencies(done):
            keys, values = d.tensor(key_type, [count]), d.tensor(value_type, [count, *value_shape])
            done = [raw_op(d, "LookupTableInsert")(table_handle=table, keys=keys, values=values)]
    if d.name.endswith("V2"):
        with tf.control_dependencies(done):
            keys = d.tensor(key_type, [d.int(0, 3)])
            done = [tf.raw_ops.LookupTableRemoveV2(table_handle=table, keys=keys)]
    with tf.control_dependencies(done):
        return find_and_size(d, table, key_type, value_type, value_shape, d.bool(0.3))


@case("MutableHashTable MutableHashTableOfTensors", also="LookupTableInsert")
def mutable_v1(d):
    return mutable(d)


@case(
    "MutableHashTableV2 MutableHashTableOfTensorsV2", also="LookupTableInsertV2 LookupTableRemoveV2"
)
def mutable_v2(d):
    return mutable(d)


@case("MutableDenseHashTableV2")
def dense(d):
    d.flags("--reset-state")
    empty, deleted = d.const(100, tf.int64), d.const(101, tf.int64)
    table = d.op(empty_key=empty, deleted_key=deleted, value_dtype=tf.float32)
    keys, values = d.tensor(tf.int64, [5]), d.tensor(tf.float32, [5])
    done = tf.raw_ops.LookupTableInsertV2(table_handle=table, keys=keys, values=values)
    with tf.control_dependencies([done]):
        return find_and_size(d, table, tf.int64, tf.float32)


@case("InitializeTableFromTextFile InitializeTableFromTextFileV2", refused="outside the model")
def file_outside_the_model(d):
    table = raw_op(d, "HashTable")(key_dtype=tf.string, value_dtype=tf.int64)
    d.op(table_handle=table, filename="../words.txt", key_index=-2, value_index=-1)
    return find_and_size(d, table, tf.string, tf.int64)


@case("LookupTableExport LookupTableExportV2", refused="order of the entries")
def export(d):
    table = raw_op(d, "MutableHashTable")(key_dtype=tf.int64, value_dtype=tf.int64)
    return d.op(table_handle=table, Tkeys=tf.int64, Tvalues=tf.int64)
