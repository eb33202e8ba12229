"""What `online = true` adds to the time of training: python benchmarks/online.py"""

import timeit

import aglab

REBER = ["0 T 1", "0 P 2", "1 S 1", "1 X 3", "2 T 2", "2 V 4", "3 X 2", "3 S end", "4 P 3", "4 V end"]
TASKS = {
    "20,000 strings": ({"grammar": "reber", "length": [3, 8]}, {"trials": 20_000}),
    "Stream of 60,000 tokens": ({"stream": ["a b c", "d e f", "g h i", "j k l"], "times": 5_000}, {}),
}
LEARNERS = {
    "SRN": {"kind": "srn"},
    "Elman SRN, 84 units": {"kind": "srn", "units": 84, "backprop_steps": 1},
    "ESN": {"kind": "esn"},
    "n-gram": {"kind": "ngram"},
}


def seconds(experiment: aglab.Experiment) -> float:
    """The best of five runs, so that compiling does not count."""
    return min(timeit.repeat(lambda: aglab.train(experiment), number=1, repeat=5))


if __name__ == "__main__":
    print("| Task | Learner | Training, s | With scores, s | Ratio |\n|---|---|--:|--:|--:|")
    for task, (stimuli, phase) in TASKS.items():
        for name, learner in LEARNERS.items():
            experiment = aglab.Experiment(
                subjects=8,
                learner=learner,
                grammars={"reber": {"transitions": REBER}},
                stimuli={"heard": stimuli},
                phases=[{"name": "task", "train": "heard", **phase}],
            )
            alone = seconds(experiment)
            scored = seconds(experiment.changed({"phases.task.online": True}))
            print(f"| {task} | {name} | {alone:.3f} | {scored:.3f} | {scored / alone:.1f} |", flush=True)
