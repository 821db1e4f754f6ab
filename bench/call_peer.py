"""call_peer.py PEER MODEL OUTPUT: runs a converter's library, and prints its cost without Python's.

The peers' own commands also try to send usage logs. The last line printed is the seconds and the
peak resident bytes.
"""

import importlib
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

Converter = Callable[[str, str], None]


def status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def load_mnn() -> Converter:
    library = importlib.import_module("_tools")

    def convert(model: str, output: str) -> None:
        library.mnnconvert(["mnnconvert", "-f", "TF", "--modelFile", model, "--MNNModel", output])

    return convert


def load_openvino() -> Converter:
    # Without this module, OpenVINO sends nothing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    openvino = importlib.import_module("openvino")
    # Its readers are libraries that load on first use, which counts as start-up.
    readers = openvino.frontend.FrontEndManager()
    readers.get_available_front_ends()

    def convert(model: str, output: str) -> None:
        openvino.save_model(openvino.convert_model(model), output, compress_to_fp16=False)

    return convert


if __name__ == "__main__":
    converter = {"mnn": load_mnn, "openvino": load_openvino}[sys.argv[1]]()
    interpreter = status_bytes("VmRSS")
    start = time.perf_counter()
    converter(sys.argv[2], sys.argv[3])
    print(f"\ncost {time.perf_counter() - start} {status_bytes('VmHWM') - interpreter}")
