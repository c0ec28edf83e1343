-- Indexes: containment in JSON, a prefix, and a join without an index. The trap is (touched).
CREATE SCHEMA desk;
CREATE TABLE desk."Ticket" (
    id int PRIMARY KEY, "Subject" varchar(80) NOT NULL, labels jsonb NOT NULL, touched bigint NOT NULL
) WITH (fillfactor = 80);
INSERT INTO desk."Ticket"
SELECT g, md5(g::text), jsonb_build_object('team', 't' || g % 900, 'level', g % 4), g * 7919 % 100003
FROM generate_series(1, 100000) g;
CREATE TABLE desk.reply (id int PRIMARY KEY, ticket int NOT NULL, sent int NOT NULL, body text NOT NULL);
INSERT INTO desk.reply SELECT g, 1 + g * 31 % 100000, g, md5(g::text) FROM generate_series(1, 250000) g;
