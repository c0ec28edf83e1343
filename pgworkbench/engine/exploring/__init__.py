"""The exploring stages of a search: the survey, and duels between two candidates."""
