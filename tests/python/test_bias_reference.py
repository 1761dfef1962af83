"""The server's and the command's reports equal those of the plain reference, on random logs that arrive in pieces.

Set EVENKEEL_TEST_DATABASE to a postgres:// URL to run them there.
"""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from conftest import BINARY
from harness import Server
from peers import bias


@pytest.fixture(scope="module")
def store() -> Iterator[Server]:
    database = os.environ.get("EVENKEEL_TEST_DATABASE")
    flags = ["--database", database] if database else []
    with Server(BINARY, "--enable", "bias", "--upkeep-interval", "20ms", *flags) as server:
        yield server


def random_log(rng: random.Random) -> tuple[dict[str, float], list[dict[str, Any]]]:
    """With ties, unknown and repeated items, empty lists, and turns that are shuffled or have no number."""
    ids: list[Any] = [rng.choice([n, str(n), f'Film "{n}", ё']) for n in range(rng.choice([1, 4, 30, 400]))]
    counts = {str(item): float(rng.choice([0, 1, 1, 2, rng.randrange(10**6)])) for item in ids}
    pool = ids + ["unknown", 10**9][: len(ids) // 2]
    turns = []
    for _ in range(rng.choice([1, 5, 200])):
        turn = {"conversation_id": rng.choice([str, int])(rng.randrange(25))}
        turn_fields: dict[str, Any] = {"recommended": rng.choices(pool, k=rng.choice([0, 1, 2, 10, 60]))}
        turn_fields |= {"targets": rng.choices([*pool, ""], k=rng.randrange(3))} if rng.random() < 0.8 else {}
        turn_fields |= {"turn": rng.randrange(-1, 9)} if rng.random() < 0.7 else {}
        turns.append(turn | turn_fields)
    return counts, [*turns, {"conversation_id": "last", "recommended": ids[:1] * 3}]


def assert_same(report: dict[str, Any], expected: dict[str, Any]) -> None:
    for name in ("turns", "conversations", "unknown_items"):
        assert report[name] == expected[name]
    for name, figures in expected["metrics"].items():
        assert {key: report["metrics"][name][key] for key in figures} == pytest.approx(figures, abs=1e-9), name


@pytest.mark.parametrize("seed", range(60))
def test_reports_equal_the_reference(store: Server, tmp_path: Path, seed: int) -> None:
    rng = random.Random(seed)
    counts, turns = random_log(rng)
    k, share, ties = rng.choice([1, 3, 20, 50]), rng.choice([0.01, 0.1, 0.3, 1]), rng.choice(["shared", "order"])
    lines = [json.dumps(turn, ensure_ascii=seed % 2 == 0) + "\n" for turn in turns]

    (tmp_path / "catalog").write_text(json.dumps(counts))
    command = [str(BINARY), "bias", "-", "--catalog", str(tmp_path / "catalog"), "--json"]
    settings = ["-k", str(k), "--popular", str(share), "--ties", ties]
    printed = subprocess.run(command + settings, input="".join(lines).encode(), capture_output=True, check=True)
    assert_same(json.loads(printed.stdout), bias.report(turns, counts, k, share, ties))

    store.call("PUT", f"/v1/catalogs/c{seed}", json.dumps(counts).encode())
    store.send("DELETE", f"/v1/logs/l{seed}")
    sent = 0
    while sent < len(turns):
        piece = lines[sent : sent + rng.randrange(1, 30)]
        sent += store.call("POST", f"/v1/logs/l{seed}/turns?catalog=c{seed}", "".join(piece).encode())["added"]
        report = store.get(f"/v1/logs/l{seed}/bias?k={k}&popular={share}&ties={ties}")
        assert_same(report, bias.report(turns[:sent], counts, k, share, ties))
