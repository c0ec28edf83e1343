"""From trials to estimates, intervals and verdicts."""
