"""Asking a model: hosted, local or simulated."""
