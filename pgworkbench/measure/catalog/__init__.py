"""Readers of a server's catalogs, settings and statistics views."""
