"""These tests run on the installed wheel, with the binary that is in it. `.ci/run wheel` builds and installs it."""

from collections.abc import Iterator

import pytest

import evenkeel


@pytest.fixture(scope="session")
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[evenkeel.Client]:
    """Every job, on the default models, which it downloads. Its limits are small, so that lists must be cut."""
    database = f"sqlite://{tmp_path_factory.mktemp('server') / 'test.db'}"
    with evenkeel.serve(database=database, max_texts=5, max_text_bytes=200) as client:
        yield client
