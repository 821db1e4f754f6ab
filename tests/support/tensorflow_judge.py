"""Computes TensorFlow's answers."""

import tensorflow as tf

tf.get_logger().setLevel("ERROR")


def session(graph=None):
    """A session on one thread that runs each node's own kernel, with no rewriting."""
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=1, inter_op_parallelism_threads=1
    )
    # A node that is not fetched need not have a kernel.
    config.graph_options.place_pruned_graph = True
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    return tf.compat.v1.Session(graph=graph, config=config)


def run_graph_def(graph_def, feeds, outputs):
    """The named tensors by name."""
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    with session(graph) as running:
        return dict(zip(outputs, running.run(list(outputs), feeds)))


def run_saved_model(folder, feeds, signature="serving_default", tags=("serve",)):
    """The signature's outputs by key."""
    with session(tf.Graph()) as running:
        ends = tf.compat.v1.saved_model.load(running, tags, str(folder)).signature_def[signature]
        fetches = {key: info.name for key, info in ends.outputs.items()}
        return running.run(fetches, {ends.inputs[key].name: x for key, x in feeds.items()})
