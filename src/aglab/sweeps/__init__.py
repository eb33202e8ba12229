"""Cutting an experiment into jobs, and running those that a folder lacks."""
