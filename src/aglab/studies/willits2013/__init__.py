"""Willits (2013)."""
