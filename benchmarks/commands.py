"""Time and peak memory of each command and its Python form: python benchmarks/commands.py [WORDS]

The command runs in a fresh process, on all cores. The Python form is timed in a process that has already made the
same call once, as in a notebook. Linux only.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from fit_helpers import STUDIED, simulate

from aglab.templates import examples


def stream(tokens: int, vocabulary: int, kind: str = "srn") -> str:
    words = [" ".join(f"t{n + i}" for i in range(4)) for n in range(0, vocabulary, 4)]
    return f"""subjects = 4
learner.kind = "{kind}"
stimuli.words.items = {words}
stimuli.stream = {{ stream = "words", times = {tokens // vocabulary} }}
stimuli.foils = {{ foils = "words" }}
phases = [{{ name = "listen", train = "stream" }}, {{ name = "test", test = ["words", "foils"] }}]
"""


def sweep(cells: int, subjects: int, trials: int = 100) -> str:
    return f"""subjects = {subjects}
learner = {{ kind = "srn", units = 6 }}
classes = {{ A = ["a", "b"], B = ["c", "d"], X = ["x", "y"] }}
stimuli = {{ legal.pattern = "A[i] X B[i]", illegal.pattern = "A[i] X B[i+1]" }}
phases = [{{ name = "train", train = "legal", trials = {trials} }}, {{ name = "test", test = ["legal", "illegal"] }}]
contrasts = [{{ sets = ["legal", "illegal"] }}]
sweep.learner.learning_rate = {[(n + 1) / cells / 10 for n in range(cells)]}
"""


def alternatives(seeds: int) -> str:
    return sweep(1, 16, 2000) + f"alternatives = {{ seed = {list(range(seeds))}, reset = [true, false] }}"


def fitting(people: int, items: int) -> str:
    """Three models. The file ends with the responses, which `measure` cuts off into data.csv."""
    return f"""stimuli.studied = {{ items = {STUDIED}, split = "letters" }}
phases = [{{ name = "study", train = "studied" }}]
data = {{ file = "data.csv", task = "yes-no", participant = "id", item = "string", response = "answer" }}
models.bigram.learner = {{ kind = "ngram", smoothing = {{ from = 0.1, to = 100 }} }}
models.trigram.learner = {{ kind = "ngram", order = 3, smoothing = {{ from = 0.1, to = 100 }} }}
models.network.learner.learning_rate = {{ from = 0.001, to = 1 }}
{DATA}{simulate("yes-no", people=people, items=items, spread=0.5).write_csv()}"""


def serial_times(people: int, trials: int) -> str:
    """An SRN with two free settings, on walks round a ring. Times are slower for the rarer, backward steps."""
    random = np.random.default_rng(0)
    steps = random.choice([1, 2, -1], (people, trials), p=[0.5, 0.35, 0.15])
    times = np.exp(random.normal(6.3 + 0.03 * (steps < 0), 0.2)).round()
    rows = [f"{p},n{node % 15},{time}" for p in range(people) for node, time in zip(steps[p].cumsum(), times[p])]
    return f"""[learner]
backprop_steps = 1
units = {{ from = 5, to = 50 }}
learning_rate = {{ from = 0.001, to = 1 }}
[data]
file = "data.csv"
task = "time"
participant = "id"
item = "n"
response = "rt"
learn = true
stream = true
{DATA}id,n,rt
{chr(10).join(rows)}"""


def designing(longest: int, keys: str) -> str:
    """The template, with legal strings of up to so many letters."""
    text = examples()["design"].read_text().replace("[5, 10]", f"[5, {longest}]")
    return text.replace("items = 20 ", f"{keys} ").replace('simulate = "trigram"', "")


DATA = "# data.csv\n"
FIT, FIT_PYTHON = "fit e.toml --out OUT", "fit('e.toml', OUT)"
# A title, the experiment, the command, and the Python form. RESULTS holds a finished run of the experiment.
RUN, RUN_PYTHON = "run e.toml --out OUT", "run('e.toml', OUT)"
CASES = [
    ("--help", "", "--help", ""),
    ("list", "", "list", "available()"),
    ("init", "", "init OUT", "init(OUT)"),
    ("run, 16 networks, cold cache", sweep(1, 16), RUN, ""),
    ("run, 16 networks", sweep(1, 16), RUN, RUN_PYTHON),
    *((f"run, 4 of {kind}, 1,200 tokens", stream(1200, 24, kind), RUN, RUN_PYTHON) for kind in ("lstm", "transformer")),
    ("run, 20,000 networks", sweep(1000, 20), RUN, RUN_PYTHON),
    ("run, 200,000 networks", sweep(10000, 20), RUN, ""),
    ("run, 20,000 networks in one cell", sweep(1, 20000), RUN, ""),
    ("run, 400 long-trained networks, one worker", sweep(20, 20, 100000), f"{RUN} --workers 1", ""),
    ("run, 400 long-trained networks, two workers", sweep(20, 20, 100000), f"{RUN} --workers 2", ""),
    *(
        (f"run, {tokens:,} tokens of {vocabulary:,} kinds", stream(tokens, vocabulary), RUN, RUN_PYTHON)
        for tokens, vocabulary in [(10000, 200), (100000, 200), (10000, 2000), (100000, 2000)]
    ),
    *(
        (f"{verb}, {cells * 20:,} networks", sweep(cells, 20), command, python)
        for verb, command, python in [
            ("export", "export RESULTS OUT.csv", "export('RESULTS', OUT + '.csv')"),
            ("report", "report RESULTS", "report_on('RESULTS')"),
        ]
        for cells in (1, 2500)
    ),
    *(
        (f"{verb}, {tokens:,} tokens", stream(tokens, 400), command, python)
        for verb, command, python in [
            ("stimuli", "stimuli e.toml --out OUT.csv", "list_stimuli('e.toml', OUT + '.csv')"),
            ("audit", "audit e.toml --out OUT", "audit('e.toml', OUT)"),
            ("inspect", "inspect e.toml --out OUT", "inspect(aglab.train('e.toml'), OUT)"),
        ]
        for tokens in (1200, 120000)
    ),
    *(
        (f"robustness, {2 * n} readings", alternatives(n), "robustness e.toml --out OUT", "robustness('e.toml', OUT)")
        for n in (2, 100)
    ),
    ("fit, 3 models, 40 people, 60 items", fitting(40, 60), FIT, FIT_PYTHON),
    ("fit, 3 models, 40 people, 60 items, --each --recovery", fitting(40, 60), f"{FIT} --each --recovery", ""),
    ("fit, 3 models, 2,000 people, 100 items", fitting(2000, 100), FIT, ""),
    ("fit, SRN with two free settings, 63,600 times", serial_times(106, 600), FIT, ""),
    ("power, stated", "power = { accuracy = 0.6, spread = 0.1 }", "power e.toml --out OUT", "power('e.toml', OUT)"),
    ("power, from a fit of 3 models to 40 people", fitting(40, 60), "power e.toml --out OUT", "power('e.toml', OUT)"),
    *(
        (f"design, {title}", designing(longest, keys), "design e.toml --out OUT", "design('e.toml', OUT)")
        for title, longest, keys in [
            ("20 pairs", 10, "items = 20"),
            ("20 pairs, crossed", 10, 'crossed = "chunk strength"\nitems = 20'),
            ("20 pairs, by 3 models' disagreement", 10, "disagree = true\nitems = 20"),
            ("200 pairs", 18, "items = 200"),
        ]
    ),
    ("benchmark srn", "", "benchmark srn --out OUT", "benchmark('srn', OUT)"),
    ("benchmark srn, without baselines", "", "benchmark srn --no-baselines --out OUT", ""),
    ("benchmark lstm, without baselines", "", "benchmark lstm --no-baselines --out OUT", ""),
    ("benchmark adult, without baselines", "", "benchmark adult --no-baselines --out OUT", ""),
    ("replicate willits2013", "", "replicate willits2013 --out OUT", "replicate('willits2013', OUT)"),
    *(
        (f"{command} --quick, cold cache", "", f"{command} --quick --out OUT", "")
        for command in (
            "replicate alhama2018",
            "replicate willits2013",
            "benchmark srn",
        )
    ),
]
_TWICE = """import time, aglab
for OUT in ("first", "second"):
    start = time.perf_counter()
    aglab.{}
print(time.perf_counter() - start)"""


def measure(title: str, experiment: str, command: str, python: str, folder: Path) -> str:
    for name, text in zip(("e.toml", "data.csv"), experiment.split(DATA)):
        (folder / name).write_text(text)
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(folder / "cache")} if "cold" in title else {})
    program = [sys.executable, "-m", "aglab"]
    if "RESULTS" in command:
        subprocess.run([*program, "run", "e.toml", "--out", "RESULTS"], cwd=folder, capture_output=True, check=True)
    start = time.perf_counter()
    with subprocess.Popen([*program, *command.split()], cwd=folder, env=environment, stdout=subprocess.DEVNULL) as run:
        _, run.returncode, usage = os.wait4(run.pid, 0)
    seconds = time.perf_counter() - start
    if run.returncode:
        sys.exit(f"{title} failed")
    script = [sys.executable, "-c", _TWICE.format(python)]
    inside = python and f"{float(subprocess.check_output(script, cwd=folder)):.2f}"
    return f"| {title} | {seconds:.1f} | {usage.ru_maxrss / 1024:,.0f} | {inside} |"


if __name__ == "__main__":
    print("| Command | Seconds | Peak MB | Seconds in Python |\n|---|--:|--:|--:|")
    for case in CASES:
        if " ".join(sys.argv[1:]) in case[0]:
            with tempfile.TemporaryDirectory() as temporary:
                print(measure(*case, Path(temporary)), flush=True)
