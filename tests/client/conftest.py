import importlib
import subprocess
import sys
import zipfile

import pytest

from tests.support.programs import ROOT


@pytest.fixture(scope="session")
def installed_package(tmp_path_factory):
    """A folder into which the Python client's wheel has been unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "-d", folder]
    subprocess.run(command, cwd=ROOT / "client/python", check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


@pytest.fixture(scope="session")
def package(installed_package):
    """The Python client."""
    sys.path.insert(0, str(installed_package))
    return importlib.import_module("thaw")
