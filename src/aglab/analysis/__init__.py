"""Contrasts, robustness and the stimulus audit: tables in, tables out."""
