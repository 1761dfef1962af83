"""schemathesis makes requests from the OpenAPI document, right and wrong, and checks the answers against it."""

import subprocess
import sys
from pathlib import Path

from harness import Server

CONFIG = Path(__file__).parents[2] / "schemathesis.toml"


def check(server: Server, folder: Path, *options: str, more_config: str = "") -> None:
    (folder / CONFIG.name).write_text(CONFIG.read_text() + more_config)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.yaml", *options]
    command += ["--header", "Authorization: Bearer secret", "--seed", "1", "--max-examples", "50"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_every_route_keeps_to_the_document(server: Server, tmp_path: Path) -> None:
    check(server, tmp_path)


def test_so_do_the_reports_on_a_log_that_exists(server: Server, tmp_path: Path) -> None:
    """Made-up names get little but 404."""
    server.call("PUT", "/v1/catalogs/seeded", b'{"m1": 9, "m2": 3, "m3": 0}')
    turns = b"""{"conversation_id": "a", "recommended": ["m1", "m2"], "targets": ["m2"], "timestamp": 1700000000}
                {"conversation_id": "b", "recommended": ["m3", "m9"], "model": "new"}"""
    server.call("PUT", "/v1/logs/seeded?catalog=seeded", turns)
    names = '[parameters]\n"path.name" = "seeded"\n"query.logs" = "seeded,seeded"\n'
    only = ["--include-path-regex", "/bias|/turns|/popnudge|/rerank|/tradeoff", "--exclude-method", "DELETE"]
    check(server, tmp_path, *only, "--phases", "coverage,fuzzing", more_config=names)
