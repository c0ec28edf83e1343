"""Looking at the user's SQL on a database that has its tables, without changing anything."""
