-- name: balances
SELECT count(*), max(total) FROM (SELECT sum(amount) AS total, avg(amount) FROM entry GROUP BY account) s;
-- name: either_code, weight 15
SELECT max(label) FROM tag WHERE code = 3 OR code > 698;
-- name: one_entry, weight 100
SELECT * FROM entry WHERE id = 4711;
