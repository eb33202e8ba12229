"""Sizes past which aglab refuses at once. Each is far above any published study."""

ITEMS = 1_000_000  # in one set or one training list
TOKENS = 5_000_000  # in one set, and so in one item
PATTERN_LENGTH = 1_000  # tokens in an item made by a pattern or a grammar
VOCABULARY = 20_000
FEATURES = 2_000
GRAMMAR_DEPTH = 100
GRAMMAR_RULES = 2_000
CELLS = 200_000  # conditions times sweep values
SUBJECTS = 1_000_000
TRIALS = 1_000_000_000  # in one phase
CHECKPOINTS = 100_000
UNITS = 5_000
NESTING = 12  # tables inside tables in an experiment
FILE_BYTES = 200_000_000
