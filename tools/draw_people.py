"""Draw the README's figure of people beside models: python tools/draw_people.py"""

import tempfile
from pathlib import Path

import polars as pl

import aglab
from aglab.report.style import legend, looks, panels, save

PATH = Path(__file__).parent.parent / "docs" / "figures" / "people-beside-models"
LEARNERS = ["adult", "srn", "ngram"]
EXPERIMENTS = {"Exp. 1": "Words in a sentence", "Exp. 2": "Words heard", "Exp. 3": "Different words"}

with tempfile.TemporaryDirectory() as folder:
    cells = aglab.benchmark(LEARNERS, folder, studies="frank2010", baselines=False).details["cells"]
figure, grid = panels(1, 3, 8, 2.5, sharey=True)
for axes, (experiment, label) in zip(grid, EXPERIMENTS.items()):
    own = cells.filter(pl.col("cell").str.starts_with(experiment))
    people = own.filter(learner=LEARNERS[0])
    places = range(len(people))
    handles = [axes.errorbar(places, people["people"], 1.96 * people["se"], fmt="o", color="black", ms=4, capsize=2)]
    for learner, (color, dash, _) in zip(LEARNERS, looks()):
        handles += axes.plot(places, own.filter(learner=learner)["predicted"], color=color, linestyle=dash)
    axes.axhline(0.5, color="grey", linestyle=":", linewidth=1)
    axes.set_xticks(places, people["cell"].str.extract(r",\D*(\d+)"))
    axes.set_xlabel(label)
grid[0].set_ylabel("Share choosing the word")
legend(figure, handles, ["people", *LEARNERS], loc="outside right upper")
save(figure, PATH, ("svg",))
