-- A turn is scored against the last version that starts at or before its time. Every catalog has at least one.
CREATE TABLE catalog_versions (
    catalog TEXT NOT NULL REFERENCES catalogs (name) ON DELETE CASCADE,
    -- The least value for a version that was given no start.
    valid_from BIGINT NOT NULL,
    items BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (catalog, valid_from)
);

INSERT INTO catalog_versions (catalog, valid_from, items, updated_at, data)
SELECT name, -9223372036854775807 - 1, items, updated_at, data FROM catalogs;

ALTER TABLE catalogs DROP COLUMN data;
ALTER TABLE catalogs DROP COLUMN items;
