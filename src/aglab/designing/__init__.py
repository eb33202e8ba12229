"""Choosing test items from pools, and the files with which participants are run."""
