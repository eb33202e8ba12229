"""Alhama & Zuidema (2018)."""
