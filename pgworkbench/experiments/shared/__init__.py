"""Parameters, data steps and measurements that several experiments use."""
