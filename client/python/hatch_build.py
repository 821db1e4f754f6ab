"""Generates thaw.v1 from the repository's protos while a wheel is built."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateMessages(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._generated = tempfile.TemporaryDirectory()
        folder = Path(self._generated.name)
        # A source archive has its own copy.
        is_archive = Path(self.root, "PKG-INFO").exists()
        protos = Path(self.root, "protos" if is_archive else "../../protos").resolve()
        command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{protos}"]
        command += [f"--python_out={folder}", f"--pyi_out={folder}"]
        subprocess.run([*command, *sorted(protos.glob("thaw/v1/*.proto"))], check=True)
        (folder / "thaw/v1/__init__.py").touch()
        build_data["force_include"][str(folder / "thaw/v1")] = "thaw/v1"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._generated.cleanup()
