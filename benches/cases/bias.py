"""`evenkeel bias` on a million turns of 50 items, beside the paper's loop and DuckDB; and how its time grows."""

import json
import math
from functools import partial

from cases import _recsys_log
from harness import Bench, best_seconds

TURNS = 1_000_000
LOOP_TURNS = 10_000


def run(bench: Bench) -> None:
    catalog, log, tenth = _recsys_log.catalog(), _recsys_log.log(TURNS), _recsys_log.log(TURNS // 10)
    command = partial(bench.command, "bias", "--catalog", catalog, "--ties", "order", "--json")
    pop_bias = json.loads(command(log))["metrics"]["pop_bias"]["value"]
    seconds = best_seconds(lambda: command(log))

    if bench.wants("pandas"):
        from peers import bias_pandas

        part = best_seconds(lambda: bias_pandas.report(log, catalog, LOOP_TURNS), repeats=1)
        bench.record("every metric, beside three", seconds, "s", {"pandas": part * TURNS / LOOP_TURNS})
    if bench.wants("duckdb"):
        from peers import bias_duckdb

        query = partial(bias_duckdb.pop_bias, log, catalog)
        assert math.isclose(query(), pop_bias, rel_tol=1e-5)
        bench.record("every metric, beside pop_bias alone", seconds, "s", {"duckdb": best_seconds(query)})
    bench.record("a tenth of the turns", best_seconds(lambda: command(tenth)), "s")
