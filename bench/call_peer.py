"""mnn_convert.py MODEL OUTPUT: runs MNNConvert, and prints its cost without Python's.

It calls the converter's library, since the package's own command also tries to send usage logs.
The last line printed is the seconds and the peak resident bytes.
"""

import importlib
import re
import sys
import time
from pathlib import Path


def status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


if __name__ == "__main__":
    interpreter = status_bytes("VmRSS")
    library = importlib.import_module("_tools")
    start = time.perf_counter()
    library.mnnconvert(
        ["mnnconvert", "-f", "TF", "--modelFile", sys.argv[1], "--MNNModel", sys.argv[2]]
    )
    print(f"\ncost {time.perf_counter() - start} {status_bytes('VmHWM') - interpreter}")
