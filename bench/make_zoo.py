"""python -m bench.make_zoo FOLDER NAME...: builds full-size models with seeded weights.

Each is written twice: as NAME, a frozen GraphDef, and as NAME_saved, a SavedModel.
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from bench.models import write_case

VOCABULARY = 30522


def application(name: str) -> Callable[[], keras.Model]:
    build = getattr(keras.applications, name)
    return lambda: build(weights=None, input_shape=(224, 224, 3), classifier_activation=None)


def encoder_block(x: keras.KerasTensor, heads: int) -> keras.KerasTensor:
    width = x.shape[-1]
    attended = layers.MultiHeadAttention(heads, width // heads)(x, x)
    x = layers.LayerNormalization(epsilon=1e-6)(x + attended)
    hidden = layers.Dense(4 * width, activation="gelu")(x)
    return layers.LayerNormalization(epsilon=1e-6)(x + layers.Dense(width)(hidden))


def bert_base() -> keras.Model:
    """A BERT-base encoder that classifies by its first token."""
    tokens = keras.Input((128,), dtype="int32")
    x = layers.LayerNormalization()(layers.Embedding(VOCABULARY, 768)(tokens))
    for _ in range(12):
        x = encoder_block(x, heads=12)
    return keras.Model(tokens, layers.Dense(16)(layers.Dense(768, activation="tanh")(x[:, 0])))


def bilstm_tagger() -> keras.Model:
    tokens = keras.Input((128,), dtype="int32")
    x = layers.Embedding(VOCABULARY, 128)(tokens)
    for _ in range(2):
        x = layers.Bidirectional(layers.LSTM(128, return_sequences=True))(x)
    return keras.Model(tokens, layers.Dense(16)(x))


def unet() -> keras.Model:
    def block(x: keras.KerasTensor, width: int) -> keras.KerasTensor:
        for _ in range(2):
            x = layers.ReLU()(
                layers.BatchNormalization()(layers.Conv2D(width, 3, padding="same")(x))
            )
        return x

    x = image = keras.Input((128, 128, 3))
    skips = []
    for width in (32, 64, 128):
        skips.append(block(x, width))
        x = layers.MaxPooling2D()(skips[-1])
    x = block(x, 256)
    for skip in reversed(skips):
        x = layers.Conv2DTranspose(skip.shape[-1], 2, strides=2)(x)
        x = block(layers.Concatenate()([x, skip]), skip.shape[-1])
    return keras.Model(image, layers.Conv2D(2, 1)(x))


def tiny_cnn() -> keras.Model:
    x = image = keras.Input((32, 32, 3))
    for width in (16, 32):
        x = layers.BatchNormalization()(layers.Conv2D(width, 3, strides=2, padding="same")(x))
        x = layers.ReLU()(x)
    return keras.Model(image, layers.Dense(10, "softmax")(layers.GlobalAveragePooling2D()(x)))


def tiny_gru() -> keras.Model:
    series = keras.Input((20, 4))
    return keras.Model(series, layers.Dense(1)(layers.GRU(16)(series)))


MODELS: dict[str, Callable[[], keras.Model]] = {
    "mobilenet_v2": application("MobileNetV2"),
    "efficientnet_b0": application("EfficientNetB0"),
    "nasnet_mobile": application("NASNetMobile"),
    "resnet50": application("ResNet50"),
    "convnext_tiny": application("ConvNeXtTiny"),
    "unet": unet,
    "bilstm_tagger": bilstm_tagger,
    "bert_base": bert_base,
    "tiny_cnn": tiny_cnn,
    "tiny_gru": tiny_gru,
}


def sample(model: keras.Model, batch: int, rng: np.random.Generator) -> Any:
    shape = (batch, *model.input_shape[1:])
    if model.inputs[0].dtype == "int32":
        return rng.integers(1, VOCABULARY, shape, dtype=np.int32)
    return rng.uniform(0, 255, shape).astype(np.float32)


def make_weights_matter(model: keras.Model, rng: np.random.Generator) -> None:
    """Fresh biases and scales are all 0 or 1, which would hide a wrong fold; so spread them."""
    for weight in model.trainable_weights:
        if len(weight.shape) == 1:
            weight.assign(weight.numpy() + rng.uniform(-0.2, 0.2, weight.shape).astype(np.float32))
    norms = [layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    if norms:
        model(sample(model, 8, rng), training=True)


def write_model(out: Path, name: str, build: Callable[[], keras.Model]) -> None:
    keras.backend.clear_session()
    keras.utils.set_random_seed(7)
    rng = np.random.default_rng(7)
    model = build()
    make_weights_matter(model, rng)
    given = sample(model, 1, rng)
    spec = tf.TensorSpec(model.input_shape, model.inputs[0].dtype, name="input")
    forward = tf.function(lambda x: model(x, training=False)).get_concrete_function(spec)
    answer = forward(tf.constant(given)).numpy()

    frozen_dir, saved_dir = out / name, out / f"{name}_saved"
    for folder in (frozen_dir, saved_dir):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    frozen = convert_variables_to_constants_v2(forward)
    (frozen_dir / "model.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    names = {"inputs": [frozen.inputs[0].name], "outputs": [frozen.outputs[0].name]}
    write_case(frozen_dir, {"model": "model.pb", **names}, given, answer)

    model.export(saved_dir / "saved_model", input_signature=[spec], verbose=False)
    keys = {"inputs": ["input"], "outputs": ["output_0"], "signature": "serving_default"}
    write_case(saved_dir, {"model": "saved_model", **keys}, given, answer)
    print(f"made {name}", flush=True)


if __name__ == "__main__":
    for wanted in sys.argv[2:]:
        write_model(Path(sys.argv[1]), wanted, MODELS[wanted])
