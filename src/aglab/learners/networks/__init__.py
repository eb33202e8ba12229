"""Recurrent networks on the compiled kernels."""
