"""schemathesis makes requests from the OpenAPI document, right and wrong, and checks the answers against it."""

import subprocess
import sys
from pathlib import Path

from harness import Server


def test_the_server_keeps_to_its_document(server: Server, tmp_path: Path) -> None:
    config = Path(__file__).parents[2] / "schemathesis.toml"
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", config, "run", f"{server.url}/openapi.yaml"]
    options = ["--header", "Authorization: Bearer secret", "--seed", "1", "--max-examples", "50"]
    run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, (run.stdout + run.stderr).decode()
