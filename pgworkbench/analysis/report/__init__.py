"""From verdicts to the sentences, charts and tables of one run."""
