-- name: of_team, weight 10
SELECT id FROM desk."Ticket" WHERE labels @> '{"team": "t417"}';
-- name: type_ahead, weight 15
SELECT id, "Subject" FROM desk."Ticket" WHERE "Subject" LIKE 'abc1%';
-- name: thread, weight 20
SELECT t."Subject", r.body FROM desk."Ticket" t JOIN desk.reply r ON r.ticket = t.id
WHERE t.id BETWEEN 5000 AND 5004 ORDER BY r.sent;
-- name: last_touched, weight 1
SELECT id FROM desk."Ticket" ORDER BY touched DESC LIMIT 5;
-- name: touch, weight 40
UPDATE desk."Ticket" SET touched = touched + 1
WHERE id = ANY (ARRAY(SELECT 1 + (n * 613 + txid_current() * 17) % 100000 FROM generate_series(1, 100) n)::int[]);
