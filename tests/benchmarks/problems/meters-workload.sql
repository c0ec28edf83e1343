-- name: latest, weight 20
SELECT moment, kwh FROM usage WHERE device = 7 ORDER BY moment DESC LIMIT 24;
-- name: who_calls, weight 20
SELECT id FROM owner WHERE phone = '+4913013' OR mail = 'o77@example.org';
-- name: log_out, weight 10
BEGIN;
INSERT INTO login VALUES (-1);
DELETE FROM login WHERE id = -1;
COMMIT;
-- name: report, weight 100
INSERT INTO reading VALUES (3, 300001, 1.5);
