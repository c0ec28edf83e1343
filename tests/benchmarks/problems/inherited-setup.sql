-- Settings: somebody turned hash joins off, and a join of nine tables is written in a bad order.
CREATE TABLE sale AS SELECT g AS id, g % 5000 AS item, g % 300 AS shop FROM generate_series(1, 120000) g;
CREATE INDEX ON sale (shop);
CREATE TABLE item AS SELECT g AS id, g % 40 AS kind FROM generate_series(0, 4999) g;
ALTER TABLE item ADD PRIMARY KEY (id);
CREATE TABLE shop AS SELECT g AS id, 's' || g AS name FROM generate_series(0, 299) g;
CREATE TABLE link AS SELECT g AS id, g AS next, g % 300 AS shop FROM generate_series(1, 12000) g;
ALTER TABLE link ADD PRIMARY KEY (id);
CREATE TABLE pick AS SELECT 77 AS id;
