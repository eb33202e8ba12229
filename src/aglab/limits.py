"""Sizes past which aglab refuses at once. Each is far above any published study. The comments go into the docs."""

ITEMS = 1_000_000  # items in one set or one training list
TOKENS = 5_000_000  # tokens in one set, and so in one item or stream
PATTERN_LENGTH = 1_000  # tokens in an item made by a pattern or a grammar
VOCABULARY = 20_000  # different tokens
FEATURES = 2_000  # features of a token
GRAMMAR_DEPTH = 100  # depth of a grammar
GRAMMAR_RULES = 2_000  # lines in a grammar
GRAMMAR_STEPS = 400_000  # partial strings met while listing a grammar's strings; about twice as many as those
CELLS = 200_000  # combinations of conditions and swept values
SUBJECTS = 1_000_000  # subjects in one cell
TRIALS = 1_000_000_000  # trials in one phase
CHECKPOINTS = 100_000  # checkpoints or novelty iterations in one phase
REPLAYED = 100_000_000  # tokens before the checkpoints inside a monitored stream, summed over those
UNITS = 5_000  # units in a learner
MEMORY = 2_000  # megabytes that one network is estimated to need
NESTING = 12  # tables inside tables, or files that extend one another
DATA_FILES = 100_000  # files of participants' data
DATA_ROWS = 5_000_000  # rows in all of those
FREE_SETTINGS = 6  # ranges in one model
CHOICES = 1_000  # combinations of the listed values in one model
CATEGORIES = 200  # categories of a covariate
PAIRS = 500  # pairs of items that a design chooses
POOL = 20_000  # items of a pool that a design considers; a larger one is sampled
PARTICIPANTS = 10_000  # participants who are assigned to lists
LISTED_TRIALS = 50_000  # trials in one phase of a participant's list
FILE_BYTES = 200_000_000  # bytes in a file that is read
