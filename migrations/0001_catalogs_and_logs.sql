-- For SQLite and PostgreSQL alike. Times are microseconds since 1970. docs/storage.md explains the layout.

CREATE TABLE catalogs (
    name TEXT PRIMARY KEY,
    -- Random, and new whenever the items or their order change: replicas cache by it.
    version BIGINT NOT NULL,
    items BIGINT NOT NULL,
    ordered_items BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    item_order BYTEA,
    data BYTEA NOT NULL
);

CREATE TABLE logs (
    name TEXT PRIMARY KEY,
    catalog TEXT NOT NULL REFERENCES catalogs (name),
    -- Random, and new whenever turns are removed. Within a generation a log only grows.
    generation BIGINT NOT NULL,
    turns BIGINT NOT NULL,
    retention BIGINT,
    updated_at BIGINT NOT NULL
);

-- A chunk is part of the log that has its generation. Any other is swept once its lease has run out.
CREATE TABLE chunks (
    id BIGINT PRIMARY KEY,
    generation BIGINT NOT NULL,
    -- How many turns the log has up to and including this chunk.
    end_turn BIGINT NOT NULL,
    turns BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    oldest BIGINT,
    newest BIGINT,
    leased_until BIGINT NOT NULL
);

CREATE INDEX chunks_in_order ON chunks (generation, end_turn);

-- Apart from chunks, since SQLite rewrites a whole row to change any of it.
CREATE TABLE chunk_data (
    chunk BIGINT PRIMARY KEY REFERENCES chunks (id) ON DELETE CASCADE,
    -- 16 bytes for each turn that has an id.
    fingerprints BYTEA NOT NULL,
    data BYTEA NOT NULL
);

CREATE TABLE appends (
    log TEXT NOT NULL REFERENCES logs (name) ON DELETE CASCADE,
    idempotency_key TEXT NOT NULL,
    digest BIGINT NOT NULL,
    receipt TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (log, idempotency_key)
);

CREATE INDEX appends_by_age ON appends (created_at);
