-- Settings: somebody turned bitmap scans off. A grouping spills, and gains nothing from work_mem.
CREATE TABLE entry AS
SELECT g AS id, g::bigint * 7919 % 90001 AS account, (g % 1000)::numeric AS amount
FROM generate_series(1, 180000) g;
CREATE INDEX ON entry (id);
CREATE TABLE tag AS SELECT g AS id, g % 700 AS code, md5(g::text) AS label FROM generate_series(1, 100000) g;
CREATE INDEX ON tag (code);
