"""The work that aglab and its peers are timed on, as ordinary experiments."""

from dataclasses import dataclass, field
from typing import Any

import aglab

_AS_PUBLISHED: dict[str, Any] = {"start_marker": False, "vocabulary": "named"}
_MARCUS: dict[str, Any] = _AS_PUBLISHED | {
    "encoding": "plunkett-marchman",
    "classes": {"A": ["le", "wi", "ji", "de"], "B": ["di", "je", "li", "we"], "C": {"novel": 5}, "D": {"novel": 5}},
    "stimuli": {"heard": {"pattern": "A B A"}, "novel": {"pattern": "C D C"}},
    "phases": [{"name": "train", "train": "heard", "repeats": 3, "epochs": 200}, {"name": "test", "test": "novel"}],
}
SPANS: dict[str, Any] = _AS_PUBLISHED | {
    "classes": {"A": ["a1", "a2"], "B": ["b1", "b2"], "X": ["x1", "x2"], "Y": ["x3", "x4"], "Z": ["x5", "x6"]},
    "stimuli": {"heard": {"pattern": "A[i] X Y Z B[i]"}},
    "phases": [{"name": "train", "train": "heard", "repeats": 10, "epochs": 125}, {"name": "test", "test": "heard"}],
}


@dataclass(frozen=True)
class Workload:
    base: dict[str, Any]
    changes: dict[str, Any] = field(default_factory=dict)
    peers: tuple[str, ...] = ("jax",)

    def experiment(self) -> aglab.Experiment:
        return aglab.Experiment(**self.base).changed(self.changes)


def _elman(units: int, peers: tuple[str, ...] = ("jax",), **changes: Any) -> Workload:
    learner = {"kind": "srn", "units": units, "backprop_steps": 1}
    return Workload(_MARCUS | {"learner": learner, "subjects": 32}, changes, peers)


def _spans(peers: tuple[str, ...] = ("jax",), **changes: Any) -> Workload:
    return Workload(SPANS | {"learner": {"kind": "srn"}, "subjects": 60}, changes, peers)


def _adam(
    kind: str, peers: tuple[str, ...] = ("jax",), epochs: int = 50, subjects: int = 16, **learner: Any
) -> Workload:
    return _spans(peers, learner={"kind": kind, **learner}, subjects=subjects, **_train(epochs=epochs))


def _novelty(peers: tuple[str, ...] = ("jax",), **changes: Any) -> Workload:
    phase = {"epochs": 100, "novelty": {"iterations": 100}}
    base = _MARCUS | {"learner": {"kind": "delay-line", "units": 200, "learning_rate": 0.4}, "subjects": 16}
    return Workload(base, {"phases.train": phase, **changes}, peers)


def _train(**keys: Any) -> dict[str, Any]:
    return {f"phases.train.{key}": value for key, value in keys.items()}


TARGETS = {
    "novelty exposure, 200 units": _novelty(("jax", "reservoirpy")),
    "Elman SRN, 84 units": _elman(84, ("jax", "torch")),
    "Elman SRN, 128 units": _elman(128, ("jax", "torch")),
    "Elman SRN, 200 units": _elman(200, ("jax", "torch")),
    **{f"Elman SRN, {n} units, state carried": _elman(n, reset=False, **_train(epochs=100)) for n in (84, 150, 200)},
    "SRN, 25 units, 5-token items": _spans(("jax", "torch")),
    "SRN, 25 units, 20,000 drawn trials": _spans(**_train(repeats="default", epochs="default", trials=20_000)),
    "LSTM, 32 units, 5-token items": _adam("lstm", ("jax", "torch")),
    "GRU, 32 units, 5-token items": _adam("gru"),
    "Transformer, 32 units, 5-token items": _adam("transformer", epochs=25),
}
_LONG = {"stimuli.heard": {"pattern": "A[i] X{28} B[i]", "sample": 16}, **_train(epochs=20)}
_FEWER = {"phases.train.novelty.iterations": 20}
SHAPES = {
    "SRN, 7 units": _spans(learner={"units": 7}),
    "SRN, 37 units": _spans(learner={"units": 37}),
    "Elman SRN, 500 units": _elman(500, subjects=8, **_train(epochs=50)),
    "SRN, 1 subject": _spans(subjects=1, **_train(epochs=1250)),
    "SRN, 5 subjects": _spans(subjects=5, **_train(epochs=250)),
    "SRN, 1,000 subjects": _spans(subjects=1000, **_train(epochs=12)),
    "SRN, 30-token items": _spans(**_LONG),
    "LSTM, 13 units": _adam("lstm", units=13),
    "LSTM, 100 units": _adam("lstm", units=100, epochs=10),
    "GRU, 1 subject": _adam("gru", subjects=1, epochs=500),
    "SRN, momentum": _spans(learner={"momentum": 0.9}),
    "Elman SRN, momentum": _elman(128, learner={"momentum": 0.9}, **_train(epochs=100)),
    "SRN, monitored every 20 trials": _spans(**_train(monitor="heard", checkpoints=20, epochs=25)),
    "novelty, 37 units": _novelty(learner={"units": 37}, **_FEWER),
    "novelty, 500 units": _novelty(learner={"units": 500}, **_FEWER),
    "novelty, 1 subject": _novelty(subjects=1),
    "novelty, plain ESN": _novelty(learner={"kind": "esn"}),
    "novelty, state carried": _novelty(reset=False, **_FEWER),
    "novelty, shuffled every epoch": _novelty(**_train(shuffle="epoch"), **_FEWER),
}
