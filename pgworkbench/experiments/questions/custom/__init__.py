"""The user's own experiment: their data, their work or workload, their probes and events."""
