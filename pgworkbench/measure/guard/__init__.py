"""Keeping the user's SQL inside its bounds, with the server's help."""
