"""Results folders: their layout, and reading their tables."""
