"""Strategies, which choose a run's stages. They reach no server."""
