"""Verdicts: what the counts say, where the errors are, and an account of them if one fits."""
