"""The experiment failover, and the cluster that it starts, loads and breaks."""
