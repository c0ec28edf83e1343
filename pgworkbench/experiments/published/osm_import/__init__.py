"""The experiment osm-import, and the town that it imports."""
