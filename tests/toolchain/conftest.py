import asyncio
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from ptx_lsp.toolchain.discovery import discover

WHEELS = Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "bin")


@pytest.fixture(scope="session")
def real():
    """The toolchain of NVIDIA's wheels."""
    if not list(WHEELS.glob("nvdisasm*")):
        pytest.skip("NVIDIA's wheels are not installed")
    return asyncio.run(discover(str(WHEELS))).toolchains[0]


@pytest.fixture
def fake(tmp_path):
    """Makes a shell script that stands in for a tool."""
    if sys.platform == "win32":
        pytest.skip("the fake tools are shell scripts")

    def make(name, script):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        path.chmod(0o755)
        return path

    return make


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder that temporary files go to."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
