"""Reading a workload from a server's logs, or from SQL files."""
