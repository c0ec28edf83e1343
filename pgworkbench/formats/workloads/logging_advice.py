"""How to make a server log its statements, what that costs, and how to stop it."""

TURN_ON_SQL = """\
-- Every statement, with its time and its values.
ALTER SYSTEM SET log_min_duration_statement = 0;
-- Time, process, user, database and application. csvlog and jsonlog have them anyway.
ALTER SYSTEM SET log_line_prefix = '%m [%p] %q%u@%d app=%a ';
ALTER SYSTEM SET lc_messages = 'C';
-- Where sessions begin and end.
ALTER SYSTEM SET log_connections = on;
ALTER SYSTEM SET log_disconnections = on;
-- From PostgreSQL 13: whole values.
ALTER SYSTEM SET log_parameter_max_length = -1;
SELECT pg_reload_conf();"""
_SETTINGS = (
    *("log_min_duration_statement", "log_line_prefix", "lc_messages", "log_connections"),
    *("log_disconnections", "log_parameter_max_length"),
)
TURN_OFF_SQL = "\n".join(
    [
        "-- Where ALTER SYSTEM had set one of these before, set that value again instead.",
        *(f"ALTER SYSTEM RESET {name};" for name in _SETTINGS),
        "SELECT pg_reload_conf();",
    ]
)
COST = (
    "Each call writes its text and its values to the log, up to three times if it has parameters. "
    "At 1,000 short statements a second, expect 0.5 to 3 GB an hour, so check the log disk's room "
    "and log for minutes, not days. The shortest statements slow down the most. The log then holds "
    "personal data, and any password that is sent in SQL. None of this needs a restart; on a "
    "managed server, set the same names in its parameter group or flags."
)
TURN_ON = (
    "Set log_min_duration_statement = 0 for some minutes, and reload. That can write gigabytes an "
    "hour, with your users' values in them. `pgworkbench workloads logging` has the SQL to turn it "
    "on and off."
)
