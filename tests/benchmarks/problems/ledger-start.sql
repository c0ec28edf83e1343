SET enable_bitmapscan = 'off';
