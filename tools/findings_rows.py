"""The rows of docs/findings.md: python tools/findings_rows.py FOLDER | python tools/write_rows.py docs/findings.md

The folder is that of `aglab benchmark`, on the whole catalogue.
"""

import sys
from pathlib import Path

import polars as pl

from aglab.learners.registry import KINDS

print("| Learner, at its defaults | All | Without contested findings | Without reconstructed stimuli | Without both |")
print("|---|--:|--:|--:|--:|")
for learner, *counts in pl.read_csv(Path(sys.argv[1]) / "totals.csv", glob=False).iter_rows():
    print(f"| {f'`{learner}`' if learner in KINDS else learner} | {' | '.join(counts)} |")
