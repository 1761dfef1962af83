import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import Server

BINARY = Path(os.environ.get("EVENKEEL_BIN", Path(__file__).parents[2] / "target/release/evenkeel"))


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    """Every job, on the default models, which it downloads. Its key is `secret`."""
    with Server(BINARY, key="secret") as server:
        yield server
