"""Planning jobs, running them, and the results folder."""
