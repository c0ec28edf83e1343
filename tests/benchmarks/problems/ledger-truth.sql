SET enable_bitmapscan = 'on';
SET work_mem = '64MB';
