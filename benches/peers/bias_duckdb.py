"""Only pop_bias, in DuckDB, for lists of 50 distinct integer ids. It is told the file's schema."""

from pathlib import Path

import duckdb

POPULAR = """
CREATE TABLE popular AS SELECT item_id FROM (
    SELECT item_id, row_number() OVER () AS line, count FROM read_csv($catalog, delim = '\t')
) QUALIFY row_number() OVER (ORDER BY count DESC, line) <= count(*) OVER () // 10
"""
LOG = "read_json($log, format = 'newline_delimited', columns = {recommended: 'INTEGER[]'})"
# The fastest form differs between machines, so each is timed.
QUERIES = {
    "join": f"""
        WITH turns AS (SELECT row_number() OVER () AS turn, recommended FROM {LOG}),
        slots AS (SELECT turn, unnest(recommended) AS item_id, unnest(range(1, 51)) AS at_ FROM turns)
        SELECT sum(bias) / (max(turn)) FROM (
            SELECT turn, count(*) / 50 * sum(1 / (ln(at_) + 1)) AS bias FROM slots SEMI JOIN popular USING (item_id)
            GROUP BY turn
        )""",
    "lists": f"""
        SELECT avg(list_sum(flags) / 50 * list_dot_product(flags, getvariable('discounts')))
        FROM (SELECT list_transform(recommended, lambda item: getvariable('is_popular')[item]) AS flags FROM {LOG})""",
}
TABLES = """
SET VARIABLE discounts = (SELECT list(1 / (ln(range) + 1) ORDER BY range) FROM range(1, 51));
SET VARIABLE is_popular = (
    SELECT list((range IN (FROM popular))::DOUBLE ORDER BY range) FROM range(1, 300000)
);
"""


def pop_bias(log: Path, catalog: Path, form: str) -> float:
    with duckdb.connect() as database:
        database.execute(POPULAR, {"catalog": str(catalog)})
        if form == "lists":
            database.execute(TABLES)
        return float(database.execute(QUERIES[form], {"log": str(log)}).fetchall()[0][0])
