"""A throwaway cluster of real Patroni and etcd, on loopback."""
