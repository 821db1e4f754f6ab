"""`thaw convert` as tests use it, judged by TensorFlow and ONNX Runtime."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import onnx

from tests.support.arrays import difference, largest_finite
from tests.support.programs import run_program
from tests.support.runtime import run_onnx


@dataclass
class Converted:
    path: Path
    report: dict

    @property
    def model(self):
        return onnx.load(self.path, load_external_data=False)

    @property
    def op_types(self):
        """Those of the main graph's nodes, in order."""
        return [node.op_type for node in self.model.graph.node]

    def run(self, feeds):
        return run_onnx(self.path, feeds)

    def assert_gives(self, feeds, wanted):
        """`wanted` holds every output by name."""
        outputs = self.run(feeds)
        assert set(outputs) == set(wanted), f"the outputs are {list(outputs)}, not {list(wanted)}"
        for name, want in wanted.items():
            how = difference(outputs[name], want, scale=max(1, largest_finite(want)))
            assert not how, f"{name} {how}"


class Converter:
    """A model is a path, a GraphDef or a tf.Graph. Files go into `folder`."""

    def __init__(self, folder):
        self._folder = folder
        self._conversions = 0

    def __call__(self, *arguments, **options):
        """Runs thaw with any arguments, and gives the finished process."""
        return run_program("thaw", *arguments, **options)

    def convert(self, model, *flags):
        """Asserts that the model converts."""
        done, output, report = self._try(model, flags)
        assert done.returncode == 0, done.stderr
        return Converted(output, json.loads(report.read_text()))

    def refusal(self, model, *flags):
        """Asserts that the model is refused and nothing is written, and gives the message."""
        done, output, _ = self._try(model, flags)
        assert done.returncode == 1, f"exit status {done.returncode}: {done.stderr}"
        assert not output.exists()
        return done.stderr

    def check_graph(self, graph, feeds, outputs, *flags):
        """Asserts that the converted graph gives TensorFlow's `outputs`. Tensors go by name."""
        from tests.support.tensorflow_judge import run_graph_def

        inputs = ["--inputs", ",".join(feeds)] if feeds else []
        converted = self.convert(graph, *inputs, "--outputs", ",".join(outputs), *flags)
        converted.assert_gives(feeds, run_graph_def(_graph_def(graph), feeds, outputs))
        return converted

    def check_saved_model(self, folder, feeds, *flags, signature="serving_default"):
        """Asserts that the converted signature gives TensorFlow's outputs. Tensors go by key."""
        from tests.support.tensorflow_judge import run_saved_model

        converted = self.convert(folder, "--signature", signature, *flags)
        converted.assert_gives(feeds, run_saved_model(folder, feeds, signature))
        return converted

    def _try(self, model, flags):
        self._conversions += 1
        stem = self._folder / f"model{self._conversions}"
        if not isinstance(model, str | os.PathLike):
            stem.with_suffix(".pb").write_bytes(_graph_def(model).SerializeToString())
            model = stem.with_suffix(".pb")
        output, report = stem.with_suffix(".onnx"), stem.with_suffix(".json")
        return self("convert", model, "-o", output, "--report", report, *flags), output, report


def _graph_def(graph):
    return graph.as_graph_def() if hasattr(graph, "as_graph_def") else graph
