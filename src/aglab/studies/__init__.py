"""One folder a paper: its experiment files, its claims as functions, and its figures."""
