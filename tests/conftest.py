"""Fixtures for every Python suite."""

import pytest

from tests.support.converter import Converter
from tests.support.programs import BIN_DIR


@pytest.fixture(scope="session")
def bin_dir():
    """The folder of the programs under test: THAW_BIN_DIR, or build/release/bin."""
    return BIN_DIR


@pytest.fixture
def thaw(tmp_path):
    """The thaw command; see Converter."""
    return Converter(tmp_path)
