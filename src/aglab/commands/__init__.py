"""One file a verb. Each resolves its input, computes its tables, and hands them over to be written and shown."""
