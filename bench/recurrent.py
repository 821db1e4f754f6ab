"""python -m bench.recurrent [FOLDER]: two stacked GRUs of 96 units over 200 steps, beside tf2onnx.

No step of the sample is masked out, so the masked model has all its work to do.
"""

import sys
from functools import partial
from pathlib import Path

from bench import inference
from bench.models import Model, make

MASKED = {"gru_stack": False, "gru_stack_masked": True}
REPEATS = 9


def write_models(zoo: Path) -> None:
    import keras

    from bench.make_zoo import VOCABULARY, write_model

    def build(masked: bool) -> keras.Model:
        tokens = keras.Input((200,), dtype="int32")
        x = keras.layers.Embedding(VOCABULARY, 64)(tokens)
        mask = keras.ops.not_equal(tokens, 0) if masked else None
        for _ in range(2):
            x = keras.layers.GRU(96, return_sequences=True)(x, mask=mask)
        return keras.Model(tokens, x)

    for name, masked in MASKED.items():
        write_model(zoo, name, partial(build, masked))


def main(out: Path) -> None:
    folders = [out / "zoo" / f"{name}_saved" for name in MASKED]
    if not all((folder / "case.json").exists() for folder in folders):
        make("recurrent", "--write", out / "zoo")
    inference.beside_tf2onnx([Model(folder) for folder in folders], out, REPEATS)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", folder]:
            write_models(Path(folder))
        case given:
            main(Path(given[0] if given else "build/bench"))
