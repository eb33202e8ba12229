"""Question 4's learners. Each gets four settings, of which the best on some of the studies is judged on the rest."""

from pathlib import Path
from typing import Any

import polars as pl

CHOSEN_ON = ["aslin1998", "frost2016", "gomez2002", "marcus1999", "onnis2003", "pena2002", "saffran1996"]
PRETRAINED = "pretrained SRN"
CONTROL = "the same SRN, not pretrained"

_HERE = Path(__file__).parent
_PASSES = (10, 3)
_CODES = {"random codes": {"encoding": "random"}, "localist": {"encoding": "localist"}}
_COUNTER = "aglab.learners.counting.lag_counter:LagCounter"
_LEARNERS: dict[str, tuple[dict[str, Any], dict[str, dict[str, Any]]]] = {  # its keys, and its two variants
    PRETRAINED: ({"extends": _HERE / "pretrained-srn.toml"}, _CODES),
    CONTROL: ({"extends": _HERE / "same-srn-unpretrained.toml"}, _CODES),
    **{kind: ({"learner.kind": kind}, _CODES) for kind in ("srn", "esn", "delay-line", "lstm", "gru", "transformer")},
    "ngram": ({"learner.kind": "ngram"}, {f"order {n}": {"learner.order": n} for n in (2, 3)}),
    "parser": ({"learner.kind": "parser"}, {f"decay {x}": {"learner.decay": x} for x in (0.05, 0.005)}),
    "lag counter": ({"learner.kind": _COUNTER}, {"copying": {}, "no copying": {"learner.copying": False}}),
}
_SETTINGS = [
    (learner, f"{variant}, {passes} passes", keys | changes | {"passes": passes})
    for learner, (keys, variants) in _LEARNERS.items()
    for passes in _PASSES
    for variant, changes in variants.items()
]


def entrants(quick: bool) -> tuple[dict[str, Any], ...]:
    """The settings for the benchmark. A quick run has four learners, each with its last setting."""
    chosen = _SETTINGS
    if quick:
        last = {each[0]: each for each in _SETTINGS if "localist" not in each[1]}
        chosen = [last[learner] for learner in (PRETRAINED, CONTROL, "srn", "lag counter")]
    return tuple(keys | {"title": f"{learner}: {setting}"} for learner, setting, keys in chosen)


def matched(scorecard: pl.DataFrame) -> pl.DataFrame:
    """For each learner: its best setting on the studies of CHOSEN_ON, and the findings that it matches there
    (`chosen`) and in the other studies (`held_out`). Among equals, the setting that is listed first is taken."""
    titles = [(f"{learner}: {setting}", learner, setting) for learner, setting, _ in _SETTINGS]
    known = pl.DataFrame(titles, ["title", "learner", "setting"], orient="row")
    rows = known.join(scorecard.rename({"learner": "title"}), "title", maintain_order="left")
    choosing = pl.col("study").is_in(CHOSEN_ON)
    matches = pl.col("matches")
    settings = rows.group_by("learner", "setting", maintain_order=True).agg(
        chosen=(matches & choosing).sum(),
        held_out=(matches & ~choosing).sum(),
        of_chosen=choosing.sum(),
        of_held_out=(~choosing).sum(),
    )
    return settings.group_by("learner", maintain_order=True).agg(pl.all().get(pl.col("chosen").arg_max()))
