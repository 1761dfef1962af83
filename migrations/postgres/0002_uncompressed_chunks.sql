-- Chunks are dense already, and compressing them would take longer than the rest of an upload.
ALTER TABLE chunk_data ALTER COLUMN data SET STORAGE EXTERNAL, ALTER COLUMN fingerprints SET STORAGE EXTERNAL;
