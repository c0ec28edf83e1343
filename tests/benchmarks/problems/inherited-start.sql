SET enable_hashjoin = 'off';
