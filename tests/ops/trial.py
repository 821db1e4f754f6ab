"""Converts one drawn graph and judges the result."""

import copy
import itertools
import re
import shlex
import shutil
import subprocess
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from tests.ops.evaluator import STAGES, evaluate
from tests.ops.sample import Rejected, draw_sample
from tests.support.arrays import as_onnx, difference, largest_finite
from tests.support.mslite import MsliteError, run_session, why_unfit
from tests.support.programs import run_program
from tests.support.runtime import run_onnx

MOST_DRAWS = 60
# "unfit" is for values that the runtime does not take, and "broken" a fault of the case itself.
VERDICTS = ("pass", "refused", "unfit", "wrong", "invalid", "crashed", "broken")
FAULTS = VERDICTS[3:]
FORMATS = ("onnx", "mslite")
# Each has a value.
ONNX_FLAGS = {"--extra-domain", "--opset"}
SECONDS_PER_RUN = 30


@dataclass(frozen=True)
class Trial:
    case: str
    seed: int
    opset: int | None
    portable: bool = False
    first_draw: int = 0


@dataclass
class Outcome:
    verdict: str
    detail: str = ""
    inputs: str = ""
    # What it took: "ranks given"; or "not evaluated", for want of a kernel.
    notes: list = field(default_factory=list)


class Failure(Exception):
    def __init__(self, verdict, detail):
        super().__init__(detail)
        self.verdict = verdict


@dataclass
class Judge:
    scratch: Path
    # Where the files of a graph that does not pass are kept, if anywhere.
    keep: Path | None
    # Builds the graphs and runs TensorFlow, but not thaw.
    dry_run: bool
    formats: list

    def everywhere(self, outcome):
        return dict.fromkeys(self.formats, outcome)

    def run(self, case, trial, announce):
        """The outcomes by format.

        `announce(stage, draw)` is told before each step that may take the process down.
        """
        try:
            sample = _first_accepted(case, trial, announce)
        except Rejected as error:
            detail = f"TensorFlow rejects every draw, the last with: {error}"
            return self.everywhere(Outcome("broken", detail))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            detail = f"{error!r} at {Path(frame.filename).name}:{frame.lineno}"
            return self.everywhere(Outcome("broken", detail))
        announce("ONNX Runtime", 0)
        return {name: self._judge(case, trial, sample, name) for name in self.formats}

    def _judge(self, case, trial, sample, target):
        outcome = Outcome("pass", inputs=sample.describe())
        if self.dry_run:
            return outcome
        folder = (self.keep or self.scratch) / f"{trial.case}-{trial.seed}-{target}"
        folder.mkdir(parents=True, exist_ok=True)
        comparison = _OnnxComparison if target == "onnx" else _MsliteComparison
        try:
            comparison(case, sample, folder, outcome.notes, bool(self.keep)).run(trial)
        except Failure as failure:
            outcome.verdict, outcome.detail = failure.verdict, str(failure)
        except subprocess.TimeoutExpired:
            outcome.verdict, outcome.detail = "crashed", "thaw hung"
        if outcome.verdict == "pass" or not self.keep:
            shutil.rmtree(folder)
        return outcome


def _first_accepted(case, trial, announce):
    for number in itertools.count(trial.first_draw):
        announce("TensorFlow", number)
        try:
            return draw_sample(case, f"{case.name} {trial.seed} {number}", trial.portable)
        except Rejected:
            if number >= MOST_DRAWS:
                raise


class _Comparison:
    """A subclass has the EXTENSION of its format, and its _flags and _judge."""

    # Whether a graph that must be refused may be so for another reason than the case's.
    MAY_REFUSE_OTHERWISE = False

    def __init__(self, case, sample, folder, notes, kept):
        self.case, self.sample, self.folder, self.notes, self.kept = (
            case,
            sample,
            folder,
            notes,
            kept,
        )
        self.feeds = sample.draw.feeds
        self.graph_file, self.model_file = folder / "graph.pb", folder / f"model{self.EXTENSION}"
        self.inputs = list(self.feeds)
        self.arguments = []

    def run(self, trial):
        self.graph_file.write_bytes(self.sample.graph_def.SerializeToString())
        if self.kept:
            self._keep_for_reading()
        refusal = self._convert(self._flags(trial))
        if self.case.refused and self.case.refused in refusal:
            return
        if self.case.refused and not (refusal and self.MAY_REFUSE_OTHERWISE):
            raise Failure("wrong", f"expected {self.case.refused!r}: {refusal or 'converted'}")
        if refusal:
            raise Failure("refused", refusal)
        self._judge(trial)

    def _keep_for_reading(self):
        (self.folder / "graph.pbtxt").write_text(str(self.sample.graph_def))
        with np.printoptions(threshold=2000, linewidth=120):
            arrays = [*self.feeds.items(), *self.sample.wanted.items()]
            (self.folder / "values.txt").write_text("".join(f"{k} = {x!r}\n" for k, x in arrays))

    def _convert(self, flags):
        """The refusal, or "". Gives ranks where it is asked to, as a user would."""
        self.model_file.unlink(missing_ok=True)
        arguments = ["convert", self.graph_file, "-o", self.model_file, *flags]
        arguments += ["--outputs", ",".join(self.sample.wanted)]
        arguments += ["--inputs", ",".join(self.inputs)] * bool(self.inputs)
        self.arguments = arguments
        if self.kept:
            (self.folder / "command.txt").write_text(shlex.join(["thaw", *map(str, arguments)]))
        done = run_program("thaw", *arguments)
        if done.returncode == 0:
            return ""
        message = done.stderr.replace(f"{self.folder}/", "")
        is_refusal = done.returncode == 1 and message and "[internal]" not in message
        if not is_refusal or self.model_file.exists():
            raise Failure("crashed", f"exit status {done.returncode}: {message}")
        if self.case.refused and self.case.refused in message:
            return message
        if "[unknown-rank]" in message and self._give_ranks():
            self.notes.append("ranks given")
            return self._convert(flags)
        return message

    def _give_ranks(self):
        """Gives a rank, but no sizes, to the inputs that have none. Whether there were any."""
        unranked = {
            f"{node.name}:0"
            for node in self.sample.graph_def.node
            if node.op == "Placeholder"
            and ("shape" not in node.attr or node.attr["shape"].shape.unknown_rank)
        }
        before = self.inputs
        self.inputs = [
            f"{name}[{','.join(['-1'] * array.ndim)}]" if name in unranked else name
            for name, array in self.feeds.items()
        ]
        return self.inputs != before

    def _compare(self, who, outputs):
        wanted, draw = self.sample.wanted, self.sample.draw
        if draw.checker:
            try:
                _run_checker(draw.checker, outputs, list(wanted.values()))
            except AssertionError as error:
                line = traceback.extract_tb(error.__traceback__)[-1].line
                raise Failure("wrong", f"{who} fails `{line}` {error}") from None
            return
        for got, (name, want) in zip(outputs, wanted.items(), strict=True):
            scale = 1
            if self.case.accumulates:
                scale = max(1, largest_finite(want, *self.feeds.values(), *draw.constants))
            if how := difference(got, want, tolerance=self.case.tolerance, scale=scale):
                raise Failure("wrong", f"{who} {name} {how}")


class _OnnxComparison(_Comparison):
    EXTENSION = ".onnx"

    def _flags(self, trial):
        return [*self.sample.draw.extra_flags, *["--opset", trial.opset] * bool(trial.opset)]

    def _judge(self, trial):
        self._judge_evaluator()
        self._judge_onnx()

    def _judge_evaluator(self):
        """It goes first, so a failure in ONNX alone lies with the target."""
        done, stages = evaluate(self.arguments, self.feeds)
        for who, outputs in zip(STAGES, stages):
            if outputs is not None:
                self._compare(who, [outputs[name] for name in self.sample.wanted])
        if done.returncode != 0:
            detail = f"{STAGES[min(len(stages), 1)]}: exit status {done.returncode}: {done.stderr}"
            raise Failure("crashed", detail)
        if not any(stages):
            self.notes.append("not evaluated")

    def _judge_onnx(self):
        try:
            self._run_onnx(optimize=True)
        except Failure as failure:
            try:
                self._run_onnx(optimize=False)
            except Failure:
                raise failure from None
            hint = f"only with ONNX Runtime's optimiser on: {failure}"
            raise Failure(failure.verdict, hint) from None

    def _run_onnx(self, optimize):
        try:
            outputs = run_onnx(self.model_file, self.feeds, optimize=optimize)
        except Exception as error:  # The checker and the runtime raise many unrelated types.
            raise Failure("invalid", _without_source_locations(str(error))) from None
        if list(outputs) != list(self.sample.wanted):
            raise Failure("invalid", f"the outputs are {list(outputs)}")
        self._compare("ONNX", list(outputs.values()))


class _MsliteComparison(_Comparison):
    EXTENSION = ".ms"
    MAY_REFUSE_OTHERWISE = True

    def run(self, trial):
        if not self.feeds:
            self._add_an_input()
        super().run(trial)

    def _add_an_input(self):
        """The runtime loads no model without one."""
        self.sample = replace(self.sample, graph_def=copy.deepcopy(self.sample.graph_def))
        node = self.sample.graph_def.node.add(name="unused", op="Placeholder")
        node.attr["dtype"].type = tf.float32.as_datatype_enum
        node.attr["shape"].shape.dim.add(size=1)
        self.feeds = {"unused:0": np.zeros(1, "float32")}
        self.inputs = list(self.feeds)

    def _flags(self, trial):
        flags = self.sample.draw.extra_flags
        return [x for i, x in enumerate(flags) if not ONNX_FLAGS & {x, flags[i - 1]}]

    def _judge(self, trial):
        """The model runs twice, since kernels keep what they worked out in a run."""
        if reason := why_unfit(self.feeds, self.sample.wanted):
            raise Failure("unfit", reason)
        threads = 3 if trial.seed % 4 == 3 else 1
        try:
            runs = run_session(self.model_file, [self.feeds] * 2, SECONDS_PER_RUN, threads).runs
        except MsliteError as error:
            raise Failure("invalid", str(error)) from None
        for who, outputs in zip(("MindSpore Lite", "a second run"), runs):
            if list(outputs) != list(self.sample.wanted):
                raise Failure("invalid", f"the outputs are {list(outputs)}")
            self._compare(who, list(outputs.values()))


def _run_checker(checker, got, want):
    got, want = list(map(as_onnx, got)), list(map(as_onnx, want))
    types = [str(array.dtype) for array in got]
    assert types == [str(array.dtype) for array in want], types
    checker(got, want)


def _without_source_locations(message):
    message = re.sub(r"\[ONNXRuntimeError\] : \d+ : |Load model from \S+ failed:", "", message)
    return re.sub(r"/\S+\.(cc|h):\d+ [^(]*\([^)]*\)( const)?( \[with [^]]*\])?", "", message)
