-- name: by_kind
SELECT kind, count(*) FROM sale JOIN item ON item.id = sale.item GROUP BY kind;
-- name: chain, weight 2
SELECT count(*) FROM link a JOIN link b ON b.id = a.next JOIN link c ON c.id = b.next
JOIN link d ON d.id = c.next JOIN link e ON e.id = d.next JOIN link f ON f.id = e.next
JOIN link g ON g.id = f.next JOIN link h ON h.id = g.next JOIN pick ON pick.id = a.id;
-- name: one_shop, weight 10
SELECT count(*) FROM sale WHERE shop = 12;
