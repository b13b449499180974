"""Statistics and figures, each a function of the results table."""
