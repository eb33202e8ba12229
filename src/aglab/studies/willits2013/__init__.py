"""Willits (2013)."""

from pathlib import Path

from aglab.studies.study import Study
from aglab.studies.willits2013 import claims, figures

_SINGLE_SPANS = {  # only what the claims read, and finely enough that quick learners do not tie
    f"conditions.span {span}.phases.training": {"monitor": f"span {span}", "checkpoints": every}
    for span, every in enumerate((25, 25, 50, 200))
}
# A twin of that condition, since under a carried state the monitored sets would disturb one another.
_SINGLE_SPANS["conditions.span 2 again.phases.training"] = {
    "train": "span 2",
    "monitor": "span 3",
    "checkpoints": 10000,
}
_SECOND_PHASES = {name: {"checkpoints": 100} for name in ("then ABA", "then ABB", "from scratch")} | {
    "input only": {"checkpoints": 6000}
}

STUDY = Study(
    title="Willits (2013)",
    citation="Willits, J. A. (2013). Learning nonadjacent dependencies in thought, language, and action: Not so hard "
    "after all... Proceedings of the Cognitive Science Society, 35. We did not have the author's code or figures, "
    "and the primary readings were chosen after seeing results.",
    folder=Path(__file__).parent,
    claims=claims,
    figures=figures,
    quick={name: {"subjects": 10} for name in ("distance", "rules", "categories")},
    quick_note="10 subjects a condition instead of 30.",
    robustness={
        "distance": {"phases.training.checkpoints": 200} | _SINGLE_SPANS,
        "rules": {"phases": _SECOND_PHASES | {"new recurrent": "default", "new output": "default"}},
    },
    robustness_note="Every combination of choices is run with 30 subjects, monitored every 25 to 200 trials. Nothing "
    "was learned if no condition that the claim concerns ended with a mean activation above 0.6.",
    readings={
        "Network": "25 logistic units with biases; softmax outputs; cross-entropy summed over the item; weights "
        "start within 0.5.",
        "Learning": "Backpropagation through the whole item, one update an item; rate 0.05; no momentum.",
        "Items": "Drawn with replacement; the state is cleared before each; no end marker. An item's first token "
        "is not trained (start_marker = false).",
        "Study 1": "The items of Table 1, with six X units. Mixtures draw spans equally, not items. The step "
        "before B is scored.",
        "Study 2": "12 A and 12 B units. The first phase ends at an activation of 0.95, or after 10,000 trials.",
        "Study 3": "Four X items. Category units are in input and target, with a softmax of their own.",
        "Speed of learning": "Trials until the target's activation reaches 0.9. Subject k has the same initial "
        "weights in "
        "every condition, so comparisons are paired. They are uncorrected.",
    },
)
