"""Alhama & Zuidema (2018)."""

from pathlib import Path
from typing import Any

from aglab.studies.alhama2018 import claims, figures
from aglab.studies.alhama2018.measures import FOOTNOTE_7
from aglab.studies.study import Study

_RATES = [0.01, 0.1, 0.4]
_RESERVOIRS: dict[str, Any] = {
    "learner.units": [200],
    "learner.spectral_radius": [0.9],
    "learner.input_scaling": [0.1, 1.0, 3.0],
}
_ESN = _RESERVOIRS | {"learner.learning_rate": _RATES, "phases.familiarization.epochs": [100]}
_DELAY_LINE = _ESN | {"learner.noise": [1e-5]}
_SRN = {"learner.units": [84, 132], "learner.learning_rate": _RATES, "phases.familiarization.epochs": [100, 200]}
_GRIDS = {
    "srn": _SRN,
    "esn": _ESN,
    "ridge": _RESERVOIRS,
    "delay-line": _DELAY_LINE,
    "novelty": _DELAY_LINE,
    "novelty-esn": _ESN,
}
_QUICK = {name: {"sweep": grid} for name, grid in _GRIDS.items()}

STUDY = Study(
    title="Alhama & Zuidema (2018)",
    citation="Alhama, R. G., & Zuidema, W. (2018). Pre-wiring and pre-training: What does a neural network need to "
    "learn truly general identity rules? Journal of Artificial Intelligence Research, 61. We did not have the "
    "authors' code, grids or figure data, and the primary readings were chosen after seeing results.",
    folder=Path(__file__).parent,
    claims=claims,
    figures=figures,
    quick=_QUICK,
    quick_note="12 settings of the SRN and 9 of each reservoir, footnote 7's among them, with all 16 subjects.",
    robustness=_QUICK
    | {"novelty": FOOTNOTE_7, "novelty-esn": {k: v for k, v in FOOTNOTE_7.items() if "noise" not in k}},
    robustness_note="Each reading runs 12 settings of the SRN, 9 of each reservoir, and footnote 7's setting under "
    "novelty exposure. The readings are the primary one, every single change from it, and a balanced sample of the "
    "rest. Nothing was learned if no setting lowered most subjects' training error by a tenth.",
    most_readings=96,
    readings={
        "Features": "Plunkett & Marchman's six bits a phoneme, as -1 and +1; novel syllables come from all 240.",
        "Reservoir": "Input weights of -1 or +1 times the input scaling; tanh in reservoir and output; squared error; "
        "no biases; output weights start within 0.05.",
        "Between triplets": "The state is cleared, and a triplet's first syllable is not trained "
        "(start_marker = false).",
        "An epoch": "One shuffled list of 48 triplets, the same in each epoch of an iteration.",
        "Delay line": "Each block of 12 units is copied to the next, times the spectral radius; uniform noise on all "
        "recurrent weights.",
        "Nearest neighbour": "Among the syllables trained on so far and those of the test.",
        "Novelty": "The oldest A and the oldest B are replaced in each iteration; test syllables never enter.",
        "Footnote 7": "Input scaling 1, which the footnote does not give.",
        "t test": "Student's, two-sided, uncorrected; no variance and no difference is not significant.",
        "SRN": "Elman's one-step rule; logistic hidden units; tanh outputs; weights start within 0.5.",
        "Grids": "The paper's sizes, with our own values: see the study's experiment files.",
    },
)
