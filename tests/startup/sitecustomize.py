"""Runs at the start of every Python that a test starts: conftest.py puts this folder on PYTHONPATH."""

import gc

# At the default of 700, the search for garbage takes over a quarter of the time of a large import.
gc.set_threshold(50_000)
