"""Small text GraphDefs, which need no TensorFlow."""

import json

FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'
INPUT = """node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "shape" value { shape { dim { size: 2 } } } } }"""


def write_graph(path, nodes):
    """Each node is (name, op, input, ...), and the graph's input is "x"."""
    lines = [INPUT]
    for name, op, *inputs in nodes:
        quoted = [json.dumps(text, ensure_ascii=False) for text in (name, op, *inputs)]
        lines.append("node {{ name: {} op: {} ".format(*quoted))
        lines += [f"input: {text}" for text in quoted[2:]] + [FLOAT, "}"]
    path.write_text("\n".join(lines))
    return path


def chain(names, ops=None):
    """Tanh nodes, one after another; `ops` gives some of them another op, by name."""
    sources = ["x", *names[:-1]]
    return [
        (name, (ops or {}).get(name, "Tanh"), source)
        for name, source in zip(names, sources, strict=True)
    ]
