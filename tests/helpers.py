import os
import subprocess
import sys
from pathlib import Path

import aglab

ROOT = Path(__file__).parent.parent
SMALL = """
subjects = 4
[learner]
kind = "srn"
units = 8
[stimuli]
good = { items = ["a x b", "c x d"] }
bad = { items = ["a x d", "c x b"] }
[[phases]]
name = "train"
train = "good"
epochs = 30
monitor = "bad"
[[phases]]
name = "test"
test = ["good", "bad"]
"""


def marcus(**changes):
    return aglab.Experiment(
        subjects=3,
        encoding="plunkett-marchman",
        learner={"kind": "delay-line", "units": 40, "learning_rate": 0.4},
        classes={"A": ["le", "wi", "ji", "de"], "B": ["di", "je", "li", "we"], "C": {"novel": 3}, "D": {"novel": 3}},
        stimuli={"heard": {"pattern": "A B A"}, "same": {"pattern": "C D C"}, "other": {"pattern": "C D D"}},
        phases=[
            {"name": "train", "train": "heard", "repeats": 2, "epochs": 10},
            {"name": "test", "test": ["same", "other"], "score": "last"},
        ],
    ).changed(changes)


def small(**changes):
    import tomllib

    return aglab.Experiment(**tomllib.loads(SMALL)).changed(changes)


def with_learner(experiment, learner):
    return experiment.changed({"learner": "default"}).changed({"learner": learner})


def items(source, subject=1, **keys):
    """The items of one set, described by its keys."""
    stimuli = keys.pop("stimuli", {}) | {"it": source, "filler": {"items": ["f1 f2"]}}
    experiment = aglab.Experiment(stimuli=stimuli, phases=[{"name": "test", "test": "filler"}], **keys)
    return aglab.list_stimuli(experiment, subject=subject).filter(set="it")["item"].to_list()


def command(*arguments):
    return [sys.executable, "-m", "aglab", *map(str, arguments)]


def cli(*arguments, cwd=None, **environment):
    return subprocess.run(
        command(*arguments),
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        check=False,
    )
