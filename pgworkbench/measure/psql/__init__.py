"""Running a set-up or a dump as psql would."""
