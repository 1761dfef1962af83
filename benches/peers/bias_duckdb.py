"""Only pop_bias, in DuckDB, for lists of 50 distinct integer ids. It is told the file's schema.

A join is over ten times as fast there as looking the items up with list functions.
"""

from pathlib import Path

import duckdb

POPULAR = """
CREATE TABLE popular AS SELECT item_id FROM (
    SELECT item_id, row_number() OVER () AS line, count FROM read_csv($catalog, delim = '\t')
) QUALIFY row_number() OVER (ORDER BY count DESC, line) <= count(*) OVER () // 10
"""
POP_BIAS = """
WITH turns AS (
    SELECT row_number() OVER () AS turn, recommended
    FROM read_json($log, format = 'newline_delimited', columns = {recommended: 'INTEGER[]'})
),
slots AS (SELECT turn, unnest(recommended) AS item_id, unnest(range(1, 51)) AS at_ FROM turns)
SELECT sum(bias) / max(turn) FROM (
    SELECT turn, count(*) / 50 * sum(1 / (ln(at_) + 1)) AS bias FROM slots SEMI JOIN popular USING (item_id)
    GROUP BY turn
)
"""


def pop_bias(log: Path, catalog: Path) -> float:
    with duckdb.connect() as database:
        database.execute(POPULAR, {"catalog": str(catalog)})
        return float(database.execute(POP_BIAS, {"log": str(log)}).fetchall()[0][0])
