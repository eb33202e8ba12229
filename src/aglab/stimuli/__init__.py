"""What a subject hears: patterns, grammars, streams, files and novelty."""
