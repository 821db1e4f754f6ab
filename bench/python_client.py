"""The Python client, as its wheel has it."""

import importlib
import subprocess
import sys
from pathlib import Path
from types import ModuleType


def import_client(folder: Path) -> ModuleType:
    """Builds the wheel in `folder`, which must stay while the client is in use."""
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "-d", folder.resolve()]
    subprocess.run(list(map(str, build)), cwd="client/python", check=True, stdout=sys.stderr)
    sys.path.insert(0, str(next(folder.glob("*.whl"))))
    return importlib.import_module("thaw")
