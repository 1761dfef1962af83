"""`evenkeel rerank` on lists of 100, and `evenkeel tradeoff` on a million turns of 50."""

import json
import tempfile
from pathlib import Path

import numpy as np

from cases import _recsys_log
from harness import Bench, best_seconds

LISTS = 20_000
TURNS = 1_000_000


def run(bench: Bench) -> None:
    catalog, random = _recsys_log.catalog(), np.random.default_rng(2)
    shares = _recsys_log.COUNTS / _recsys_log.COUNTS.sum()
    draws = random.choice(_recsys_log.IDS, (LISTS, 300), p=shares).tolist()
    ids = [list(dict.fromkeys(row))[:100] for row in draws]
    scored = [[{"id": item, "score": 100 - at} for at, item in enumerate(items)] for items in ids]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lists.jsonl")
        for name, lists in [("ids", ids), ("ids with scores", scored)]:
            path.write_text("".join(json.dumps(items) + "\n" for items in lists))
            seconds = best_seconds(lambda: bench.command("rerank", path, "--catalog", catalog, "--strength", "0.3"))
            bench.record(f"a list of 100 {name}, with its JSON read and written", 1e6 * seconds / LISTS, "µs")
    log = _recsys_log.log(TURNS)
    seconds = best_seconds(lambda: bench.command("tradeoff", log, "--catalog", catalog, "-k", "10", "--json"))
    bench.record("the curve of 11 strengths at k = 10, with reading the log", seconds, "s")
