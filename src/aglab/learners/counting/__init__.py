"""Learners that count tokens or chunks."""
