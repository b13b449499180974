"""Collecting replies, keeping them, and reading them as the results table."""
