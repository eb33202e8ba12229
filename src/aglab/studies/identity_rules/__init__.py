"""Past the papers: a network that learns whichever identity rule it hears."""

from pathlib import Path

from aglab.studies.identity_rules import claims, figures
from aglab.studies.identity_rules.entrants import CHOSEN_ON, entrants
from aglab.studies.study import Study

_HERE = Path(__file__).parent
_FEW = {"subjects": 4}
_SHORT_EPISODES = {"pretraining.novelty.iterations": 800, "consolidation.novelty.iterations": 50, "balanced.trials": 48}

STUDY = Study(
    title="Learning whichever identity rule is heard",
    citation="Four questions that Alhama & Zuidema (2018) leave open. Settings were chosen on other seeds and other "
    "held-out syllables than those reported here.",
    folder=_HERE,
    claims=claims,
    figures=figures,
    entrants=entrants(quick=False),
    quick_entrants=entrants(quick=True),
    quick={
        "reservoir-schedules": _FEW,
        "network-schedules": _FEW | {"sweep.model.LSTM": "default", "sweep.model.GRU": "default"},
        "complete": _FEW,
        "outside": _FEW,
        "neutral": _FEW
        | {f"phases.{key}": value for key, value in _SHORT_EPISODES.items()}
        | {"conditions.mix": "default", "conditions.blocks.phases.pretraining.novelty.iterations": 200},
    },
    quick_note="4 subjects, no LSTM or GRU in question 1, no mix in question 3, and four learners at one setting "
    "in question 4. The episodic network gets a twentieth of its pre-training, which is too little to learn the rules.",
    readings={
        "Held-out syllables": "20 for each subject, in no training phase. All 380 triplets of two different "
        "ones are tested.",
        "Accuracy": "The third syllable is right if it is the nearest of all 240 to the output.",
        "Pre-training": "Never holds the held-out syllables or Marcus et al.'s twelve. Once the other 208 have been "
        "heard, they return in random order.",
        "Equal updates": "Within a model, every schedule has the same number of triplets.",
        "Question 4": "Every learner has four settings: two codes (or two values of a counter's main setting), with 10 "
        f"or 3 passes. The best is chosen on {', '.join(CHOSEN_ON)}; the other studies are held out.",
    },
)
