SET enable_bitmapscan = 'on';
