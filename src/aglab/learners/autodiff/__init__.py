"""The JAX side of the deep learners."""
