import gzip
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evenkeel

COUNTS = {item: 100 - 10 * item for item in range(10)}
TURNS: list[dict[str, Any]] = [
    {"conversation_id": "a", "recommended": [0, 1], "target": 1, "timestamp": "2025-01-01T00:00:00Z", "user_id": "u"},
    {"conversation_id": "b", "recommended": [2, 3], "timestamp": "2025-02-01T00:00:00Z", "user_id": "v"},
]


@pytest.fixture(autouse=True)
def stored(client: evenkeel.Client) -> None:
    client.put_catalog("films 2025", COUNTS)
    client.put_log("чат", TURNS, catalog="films 2025")


def test_a_log_gives_the_same_report_from_any_source(client: evenkeel.Client, tmp_path: Path) -> None:
    expected = client.bias("чат", k=2)["metrics"]
    assert (expected["hit"]["value"], expected["pop_bias"]["value"]) == (1, 0.25)
    path = tmp_path / "log.jsonl.gz"
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, TURNS)).encode()))
    frame = pd.DataFrame(TURNS).astype({"timestamp": "datetime64[ns, UTC]"})
    arrays = frame.assign(recommended=frame["recommended"].map(np.array))
    by_item = frame.explode("recommended").rename(columns={"recommended": "item_id"}).assign(rank=[1, 2, 1, 2])
    for source in (path, str(path), path.read_bytes(), frame, arrays, by_item, pl.DataFrame(TURNS)):
        client.put_log("copy", source, catalog="films 2025")
        assert client.bias("copy", k=2)["metrics"] == expected
        assert client.log("copy")["newest"] == client.log("чат")["newest"]
    assert client.bias_compare(["чат", "copy"])["metrics"]["hit"]["difference"] == 0
    client.delete_log("copy")
    assert [log["name"] for log in client.logs()] == ["чат"]


def test_a_catalog_is_stored_from_a_frame_and_deleted(client: evenkeel.Client) -> None:
    client.put_catalog("books", pd.DataFrame({"item_id": ["x", "y"], "count": [3, 1]}))
    client.put_order("books", ["y", "x"])
    assert (client.catalog("books")["items"], client.catalog("books")["ordered_items"]) == (2, 2)
    assert client.popnudge("books", ["x"], k=2)["samples"] == [["y", "y"]]
    client.delete_catalog("books")
    assert [catalog["name"] for catalog in client.catalogs()] == ["films 2025"]


def test_queries_take_pythons_values(client: evenkeel.Client) -> None:
    report = client.bias("чат", from_=datetime(2025, 1, 15, tzinfo=UTC), distributions=True, model=None)
    assert (report["turns"], len(report["popularity_bands"])) == (1, 10)
    rows = client.bias_rows("чат", by=["conversation", "turn"], metrics=["hit"])
    assert [(row["conversation"], row["hit"]) for row in rows] == [("a", 1), ("b", None)]
    assert {metric["name"] for metric in client.bias_metrics()} == report["metrics"].keys()


def test_fields_are_mapped_and_segments_chosen(client: evenkeel.Client) -> None:
    frame = pd.DataFrame({"chat": [1, 2, 3], "recommended": [[0], [1], [2]], "land": ["de", "fr", "a, b"], "tier": 1})
    client.put_log("чат", frame, map={"conversation_id": "chat", "segments.land": "land", "segments.tier": "tier"})
    assert client.segments("чат") == {"land": ["a, b", "de", "fr"], "tier": ["1"]}
    assert client.bias("чат", segment=["land=de", "land=a, b"])["turns"] == 2
    assert client.bias("чат", segment={"land": "fr", "tier": 1})["turns"] == 1


def test_turns_are_appended_exported_and_deleted(client: evenkeel.Client) -> None:
    for _ in range(2):
        client.append_turns("чат", [{"conversation_id": "c\u2028d", "recommended": [4]}], idempotency_key="once")
    assert [turn["conversation_id"] for turn in client.turns("чат")] == ["a", "b", "c\u2028d"]
    with pytest.raises(ValueError, match="user_id is missing"):
        client.delete_turns("чат", before="now", user_id=None)
    assert client.delete_turns("чат", user_id="u") == {"deleted": 1, "turns": 2}
    assert client.put_retention("чат", "30d")["turns"] == 1
    assert client.put_retention("чат", None)["retention"] is None


def test_a_large_file_that_is_refused_early_gives_the_servers_message(client: evenkeel.Client, tmp_path: Path) -> None:
    path = tmp_path / "log.csv"
    path.write_text("colour,size\n" + "red,1\n" * 3_000_000)
    with pytest.raises(evenkeel.Error, match="no column named conversation_id"):
        client.put_log("чат", path)
    assert client.log("чат")["turns"] == 2


def test_lists_are_reranked_in_batches(client: evenkeel.Client) -> None:
    lists = np.tile(np.arange(4), (300, 1))
    assert client.rerank("films 2025", lists, 1, k=2) == {"lists": [[1, 2]] * 300, "warnings": []}
    points = client.tradeoff("чат", k=1, strengths=[0.5, 1])["points"]
    assert [point["strength"] for point in points] == [0, 0.5, 1]
