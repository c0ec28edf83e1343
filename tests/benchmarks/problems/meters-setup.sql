-- Indexes: a partitioned table behind a view, an OR, and a cascade that no plan shows.
CREATE TABLE owner (id int PRIMARY KEY, phone text NOT NULL, mail text NOT NULL);
INSERT INTO owner SELECT g, '+49' || g * 13, 'o' || g || '@example.org' FROM generate_series(1, 120000) g;
CREATE TABLE login (id int PRIMARY KEY);
INSERT INTO login SELECT generate_series(1, 20000);
CREATE TABLE token (id int PRIMARY KEY, login int NOT NULL REFERENCES login ON DELETE CASCADE);
INSERT INTO token SELECT g, 1 + g % 20000 FROM generate_series(1, 200000) g;
CREATE TABLE reading (meter int NOT NULL, at int NOT NULL, kwh real NOT NULL) PARTITION BY RANGE (at);
CREATE TABLE reading_a PARTITION OF reading FOR VALUES FROM (0) TO (100000);
CREATE TABLE reading_b PARTITION OF reading FOR VALUES FROM (100000) TO (200000);
CREATE TABLE reading_c PARTITION OF reading FOR VALUES FROM (200000) TO (MAXVALUE);
INSERT INTO reading SELECT g % 50, g, g % 17 FROM generate_series(0, 299999) g;
CREATE VIEW usage AS SELECT meter AS device, at AS moment, kwh FROM reading;
