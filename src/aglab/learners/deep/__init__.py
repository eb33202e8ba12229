"""The learners that run on JAX. Their settings can be read without importing it."""
