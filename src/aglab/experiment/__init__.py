"""The validated description of an experiment, and taking one cohort through its phases."""
