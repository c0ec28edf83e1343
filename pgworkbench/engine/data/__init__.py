"""Making a case's data, and putting it back between trials."""
