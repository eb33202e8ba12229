"""The vector arithmetic that kernels are written in, and how they are compiled."""
