"""One page a verb. Each takes finished tables."""
