"""`evenkeel bias` on a million turns as Parquet and as CSV, beside DuckDB."""

import json
import math
from functools import partial

from cases import _recsys_log
from harness import Bench, best_seconds

TURNS = 1_000_000


def run(bench: Bench, turns: int = TURNS) -> None:
    from peers import bias_duckdb

    catalog = _recsys_log.catalog()
    for shape, name in [("lists", "lists of 50"), ("rows", "a row for each of 10 scored items")]:
        for kind in ("parquet", "csv"):
            log = bias_duckdb.convert(_recsys_log.log(turns), shape, kind)
            command = partial(bench.command, "bias", log, "--catalog", catalog, "--ties", "order", "--json")
            pop_bias = json.loads(command())["metrics"]["pop_bias"]["value"]
            peers = {}
            if bench.wants("duckdb"):
                query = partial(bias_duckdb.pop_bias_of_rows if shape == "rows" else bias_duckdb.pop_bias, log, catalog)
                assert math.isclose(query(), pop_bias, rel_tol=1e-5)
                peers["duckdb"] = best_seconds(query)
            bench.record(f"{kind}, {name}: every metric, beside pop_bias alone", best_seconds(command), "s", peers)
