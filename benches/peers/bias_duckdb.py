"""Only pop_bias, in DuckDB, for lists of distinct integer ids. It is told the file's schema.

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
WITH turns AS (SELECT row_number() OVER () AS turn, recommended FROM {source}),
slots AS (SELECT turn, unnest(recommended) AS item_id, unnest(range(1, 51)) AS at_ FROM turns)
SELECT sum(bias) / max(turn) FROM (
    SELECT turn, count(*) / 50 * sum(1 / (ln(at_) + 1)) AS bias FROM slots SEMI JOIN popular USING (item_id)
    GROUP BY turn
)
"""
POP_BIAS_OF_ROWS = """
WITH slots AS (
    SELECT conversation_id, turn, item_id,
        row_number() OVER (PARTITION BY conversation_id, turn ORDER BY score DESC) AS at_
    FROM {source}
)
SELECT avg(bias) FROM (
    SELECT count(popular.item_id) / 10
        * coalesce(sum(1 / (ln(at_) + 1)) FILTER (popular.item_id IS NOT NULL), 0) AS bias
    FROM slots LEFT JOIN popular ON slots.item_id = popular.item_id GROUP BY conversation_id, turn
)
"""
LISTS = {
    ".jsonl": "read_json($log, format = 'newline_delimited', columns = {recommended: 'INTEGER[]'})",
    ".parquet": "read_parquet($log)",
    ".csv": "read_csv($log, types = {recommended: 'INTEGER[]'})",
}
ROWS = {".parquet": "read_parquet($log)", ".csv": "read_csv($log)"}
SHAPES = {
    "lists": "*",
    "rows": "conversation_id, turn, timestamp, model, targets[1] AS target, unnest(recommended[:10]) AS item_id, "
    "1 - unnest(range(10)) / 10 AS score",
}


def pop_bias(log: Path, catalog: Path) -> float:
    """For lists of 50."""
    return figure(POP_BIAS.format(source=LISTS[log.suffix]), log, catalog)


def pop_bias_of_rows(log: Path, catalog: Path) -> float:
    """For a row for each of a turn's 10 items, with a score and no rank."""
    return figure(POP_BIAS_OF_ROWS.format(source=ROWS[log.suffix]), log, catalog)


def figure(query: str, log: Path, catalog: Path) -> float:
    with duckdb.connect() as database:
        database.execute(POPULAR, {"catalog": str(catalog)})
        return float(database.execute(query, {"log": str(log)}).fetchall()[0][0])


def convert(log: Path, shape: str, kind: str) -> Path:
    """A log of JSON Lines as `parquet` or `csv`, with DuckDB's defaults. Written once."""
    path = log.with_name(f"{log.stem}-{shape}.{kind}")
    if not path.exists():
        turns = duckdb.read_json(str(log)).select("* REPLACE (recommended::INTEGER[] AS recommended)")
        table, part = turns.select(SHAPES[shape]), path.with_suffix(".part")
        (table.write_parquet if kind == "parquet" else table.write_csv)(str(part))
        part.rename(path)
    return path
