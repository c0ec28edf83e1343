SET enable_hashjoin = 'on';
SET join_collapse_limit = '12';
