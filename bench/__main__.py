"""Measures thaw, alone and beside other converters. Tables are printed as Markdown."""

import argparse
from pathlib import Path

from bench import conversion, features, inference, mslite, scale, smaller
from bench.models import TINY, ZOO, Model, find_models
from bench.tools import TOOLS


def names(text: str) -> list[str]:
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(
        name: str, summary: str, models: list[str] | None = None
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("--out", type=Path, default="build/bench", help="where files are kept")
        sub.add_argument("--repeats", type=int, default=9, help="timed runs of what is quick")
        if models:
            sub.add_argument("--models", type=names, default=models, help=",".join(models))
            sub.add_argument("--zoo", type=Path, help="where models are, or are made (OUT/zoo)")
        return sub

    convert = command("convert", "Time and memory of conversion, beside the peers", ZOO)
    convert.add_argument("--tools", type=names, default=list(TOOLS), help=",".join(TOOLS))
    command(
        "tiny",
        "Models under 100 KB, beside an empty process",
        TINY + [f"{name}_saved" for name in TINY],
    )
    command(
        "features", "Every feature through every interface", ["tiny_cnn", "resnet50", "bert_base"]
    )
    command("mslite", "Writing and running .ms, beside MindSpore Lite's own converter", ZOO)
    command("smaller", "The sizes and errors of fp16 and int8", ZOO)
    command("forms", "A SavedModel's conversion against its frozen graph's", ZOO)
    command("infer", "The results of thaw and tf2onnx in ONNX Runtime, on one thread", ZOO)
    nodes = command("nodes", "How conversion time grows with ten times the nodes")
    nodes.add_argument("--nodes", type=int, default=20_000, help="of the smaller graphs")
    command("outline", "How the time to outline blocks grows with their number")
    large = command("large", "A SavedModel past 2 GB: time, anonymous memory and answers")
    large.add_argument("--gigabytes", type=float, default=3)

    arguments = parser.parse_args()
    if unknown := set(getattr(arguments, "tools", [])) - set(TOOLS):
        parser.error(f"unknown tools: {', '.join(sorted(unknown))}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    out, repeats = arguments.out, arguments.repeats
    out.mkdir(parents=True, exist_ok=True)

    def models(suffix: str = "") -> list[Model]:
        return find_models(arguments.zoo or out / "zoo", [n + suffix for n in arguments.models])

    match arguments.command:
        case "convert":
            conversion.beside_peers(models(), arguments.tools, out, repeats)
        case "tiny":
            conversion.beside_empty_process(models(), out, repeats)
        case "features":
            features.through_each_interface(models(), out, repeats)
        case "mslite":
            mslite.beside_its_converter(models(), out, repeats)
        case "smaller":
            smaller.sizes_and_errors(models(), out)
        case "outline":
            scale.outlined_blocks(out, repeats)
        case "forms":
            conversion.saved_beside_frozen(models(), models("_saved"), out, repeats)
        case "infer":
            inference.beside_tf2onnx(models(), out, repeats)
        case "nodes":
            scale.many_nodes(arguments.nodes, out, repeats)
        case "large":
            scale.large_model(arguments.gigabytes, out)


if __name__ == "__main__":
    main()
