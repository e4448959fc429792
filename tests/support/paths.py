"""Where things are."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("REVIEWFLEET_BINARY", ROOT / "build/asan/reviewfleet")).resolve()


def shared(name):
    """A file or folder of the sample data beside the checkout. Skips the test, or module, if it is absent."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}", allow_module_level=True)
    return path
