"""The process in which our driver talks to the server.

Its source is sent to load hosts, so it imports only the standard library, psycopg and itself.
"""
