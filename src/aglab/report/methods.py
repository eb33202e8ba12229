"""Paragraphs for a paper's methods. They are made from resolved settings, so defaults are stated too."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from aglab.common.settings import flatten
from aglab.experiment.designs import Designing
from aglab.experiment.fits import Data, Fitting
from aglab.experiment.phases import Criterion, names
from aglab.experiment.questions import Questions
from aglab.version import __version__

Table = Mapping[str, Any]
LEARNERS = {
    "srn": "a simple recurrent network (Elman, 1990)",
    "esn": "an echo state network (as in Alhama & Zuidema, 2018)",
    "delay-line": "an echo state network with a delay line (Alhama & Zuidema, 2018)",
    "lstm": "a long short-term memory network",
    "gru": "a network of gated recurrent units",
    "transformer": "a causal Transformer",
    "tracx": "TRACX (French, Addyman & Mareschal, 2011)",
    "minerva": "MINERVA 2 (Hintzman, 1984)",
    "hebbian": "a Hebbian network (Endress & Johnson, 2021)",
    "ngram": "an n-gram model",
    "parser": "PARSER (Perruchet & Vinter, 1998)",
    "decay": "an n-gram model whose counts fade",
    "lexicon": "a Bayesian model of word segmentation (Goldwater, Griffiths & Johnson, 2009)",
    "rules": "an ideal observer of rules (Frank & Tenenbaum, 2011)",
    "adult": "aglab's model of an adult listener",
    "language-model": "a pretrained language model",
}
CORRECTIONS = {
    "holm": "corrected by Holm's method",
    "fdr": "corrected for the false discovery rate",
    "none": "uncorrected",
}
_ENCODINGS = {
    "localist": "one unit each",
    "random": "random vectors",
    "plunkett-marchman": "phonetic features (Plunkett & Marchman, 1993)",
    "ipa": "the phonological features of PanPhon",
    "table": "a table of features",
}
_SHUFFLES = {"once": "in one random order", "epoch": "in a new random order each time", "never": "in a fixed order"}
_TASKS = {
    "choice": "chose between the two items of each pair",
    "yes-no": "said of each item whether it was like those heard",
    "rating": "rated each item from 1 to 7",
}
_UNTIL = {name: field.default for name, field in Criterion.model_fields.items()}
_MOST = 8  # values in a list


def joined(texts: Iterable[object], last: str = "and") -> str:
    *others, final = list(map(str, texts)) or ["nothing"]
    if len(others) >= _MOST:
        return f"{', '.join(others[: _MOST - 1])} {last} {len(others) - _MOST + 2:,} more"
    return f"{', '.join(others)} {last} {final}" if others else final


def scored(positions: str | Sequence[int]) -> str:
    if isinstance(positions, str):
        return "all tokens of an item" if positions == "all" else "the last token of an item"
    places = joined(f"{-place} from the end" if place < 0 else place for place in positions)
    return f"the position{'s' if len(positions) > 1 else ''} {places}"


def _value(value: Any) -> str:
    if isinstance(value, list) and len(json.dumps(value)) > 400:
        return f"a list of {len(value):,}"
    if isinstance(value, float):
        return f"{value:.4g}"
    text = "automatic" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 400 else f"{text[:400]} …"


def _keys(table: Table, told: Iterable[str] = ()) -> str:
    """Those that no sentence has told of."""
    return ", ".join(
        f"{key} = {_value(value)}" for key, value in flatten(table) if key.partition(".")[0] not in set(told)
    )


def _aside(text: str) -> str:
    return f" ({text})" if text else ""


def _learner(tables: Sequence[Table]) -> str:
    """Some learners of one kind."""
    kind = tables[0]["kind"]
    keys = [key for key in tables[0] if key != "kind"]
    values = [f"{key} = {joined(dict.fromkeys(_value(table.get(key)) for table in tables), 'or')}" for key in keys]
    return LEARNERS.get(kind, f"the learner {kind}") + (f", with {'; '.join(values)}" if values else "")


def _set(name: str, table: Table) -> str:
    if "items" in table and table.get("unbroken"):
        return f"'{name}' was {sum(map(len, table['items'])):,} tokens of unbroken streams"
    if "items" in table:
        return f"'{name}' was a list of {len(table['items']):,} items{_aside(_keys(table, ['items', 'unbroken']))}"
    if "by_subject" in table:
        return f"'{name}' was each participant's own list"
    words = {"stream": [" ".join(word) for word in table["stream"]]} if isinstance(table.get("stream"), list) else {}
    is_drawn = not table.get("shared") and {"sample", "stream", "foils", "scramble"} & set(table)
    return f"'{name}' was made by {_keys({**table, **words})}" + (", afresh for each subject" if is_drawn else "")


def _sets(given: str | list[str] | dict[str, float]) -> str:
    if isinstance(given, Mapping):
        return joined(f"'{name}' (weight {weight:g})" for name, weight in given.items())
    return joined(f"'{name}'" for name in names(given))


def _phase(phase: Table, sets: Table) -> str:
    told = ["name", "train", "test", "trials", "repeats", "epochs", "shuffle", "score", "monitor", "until"]
    positions = scored(phase.get("score", "all"))
    if "test" in phase:
        text = f"learners were tested on {_sets(phase['test'])} without learning, and scored on {positions}"
    else:
        text = f"learners were trained on {_training(phase, sets)}"
    if "until" in phase:
        until = _UNTIL | phase["until"]
        level = f"at least {until['above']:g}" if until["above"] is not None else f"at most {until['below']:g}"
        checked = _sets(until.get("set") or phase["train"])
        text += (
            f". That was the most: each stopped once its {until['measure']} on {checked} was {level}, "
            f"which was checked every {until['every']} trials on {positions}"
        )
    if phase.get("monitor"):
        text += f". Meanwhile they were scored on {_sets(phase['monitor'])}, on {positions}"
    return f"In the phase '{phase['name']}', {text}{_aside(_keys(phase, told))}."


def _training(phase: Table, sets: Table) -> str:
    if "trials" in phase:
        return f"{phase['trials']:,} items drawn at random from {_sets(phase['train'])}"
    tables = [sets[name] for name in names(phase["train"])]
    repeats, epochs = phase.get("repeats", 1), phase.get("epochs", 1)
    is_one_item = len(tables[0].get("items", [])) == 1 or ("stream" in tables[0] and not tables[0].get("sentence"))
    if len(tables) == 1 and is_one_item:
        return f"{_sets(phase['train'])}, {_times(repeats * epochs)}"
    shuffle = phase.get("shuffle") or ("never" if any("by_subject" in table for table in tables) else "once")
    return (
        f"a list that held each item of {_sets(phase['train'])} {_times(repeats)}, and was heard {_times(epochs)} "
        f"{_SHUFFLES[shuffle]}"
    )


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _procedure(table: Table) -> str:
    """The table has its defaults."""
    encoding = table["encoding"]
    markers = [f"a{'n' if name == 'end' else ''} {name} marker" for name in ("start", "end") if table[f"{name}_marker"]]
    vocabulary = "all named tokens" if table["vocabulary"] == "named" else "the trained tokens"
    vocabulary += f" and {joined(table['vocabulary'])}" if isinstance(table["vocabulary"], list) else ""
    sentences = [
        f"Tokens were coded by {_ENCODINGS[encoding['kind']]}{_aside(_keys(encoding, ['kind', 'features']))}, "
        f"and learners were built for {vocabulary}.",
        f"Items had {joined(markers) if markers else 'no markers'}, and a learner's state was "
        f"{'cleared before each' if table['reset'] else 'carried from one to the next'}.",
    ]
    if table.get("cohort"):
        sentences.append("The learners came from a saved cohort.")
    if classes := table.get("classes"):
        members = (f"{name} = {joined(own) if isinstance(own, list) else _keys(own)}" for name, own in classes.items())
        sentences.append(f"The classes of tokens were: {'; '.join(members)}.")
    sentences += [f"The grammar '{name}' had {_keys(own)}." for name, own in table.get("grammars", {}).items()]
    sentences += [f"The set {_set(name, own)}." for name, own in list(table["stimuli"].items())[: 3 * _MOST]]
    sentences += [_phase(phase, table["stimuli"]) for phase in table["phases"]]
    return " ".join([*sentences, f"The seed was {table['seed']}."])


def _software(versions: Table) -> str:
    titles = {"python": "Python", "numpy": "NumPy", "numba": "Numba", "polars": "Polars"}
    others = ", ".join(f"{titles.get(name, name)} {version}" for name, version in versions.items() if name != "aglab")
    return f"aglab {versions['aglab']}{_aside(others)}"


def _changes(condition: Table) -> str:
    """Items that are written out are only named."""
    written = [
        name for name, own in condition.get("stimuli", {}).items() if isinstance(own, Mapping) and "items" in own
    ]
    rest = {name: own for name, own in condition.get("stimuli", {}).items() if name not in written}
    keys = _keys({**condition, "stimuli": rest}, [] if rest else ["stimuli"])
    return "; ".join(filter(None, [f"its own items for {_sets(written)}" if written else "", keys]))


def of_run(
    cells: pl.DataFrame,
    subjects: Sequence[int],
    learners: Sequence[Table],
    procedure: Table,
    experiment: Table,
    questions: Questions,
    versions: Table,
) -> list[str]:
    """`cells` has the factors' labels, and `procedure` is that of its first row."""
    factors = [name for name in cells.columns if cells[name].n_unique() > 1]
    text = (
        f"With {_software(versions)}, we simulated {joined((f'{n:,}' for n in sorted(set(subjects))), 'or')} subjects"
    )
    if factors:
        levels = (f"{name} ({joined(cells[name].unique(maintain_order=True))})" for name in factors)
        text += f" in each of {len(cells):,} cells, which varied {joined(levels)}"
    kinds = dict.fromkeys(table["kind"] for table in learners)
    described = [_learner([table for table in learners if table["kind"] == kind]) for kind in kinds]
    paragraphs = [f"{text}. Each was {'. Or it was '.join(described)}.", _procedure(procedure)]

    changes = {name: _changes(own) for name, own in experiment.get("conditions", {}).items() if own}
    if factors:
        first = ", ".join(f"{name} = {cells[name][0]}" for name in factors)
        told = " ".join(f"The condition '{name}' set {own}." for name, own in list(changes.items())[: 2 * _MOST])
        paragraphs[-1] += f" That describes the first cell ({first}). {told}".rstrip()
    if questions.contrasts:
        paragraphs.append(
            f"Contrasts were two-sided t tests at the level {questions.alpha:g}, with {questions.over} as samples "
            f"unless a contrast says otherwise. The p values were {CORRECTIONS[questions.correction]}. A difference "
            f"under {questions.floor:.0%} of the two values' sum counted as negligible. For choices and accuracy, p "
            "was never less than the chance that random labels would separate the items completely."
        )
    return paragraphs


def of_fit(
    counts: tuple[int, int],
    learners: Mapping[str, Table],
    models: Mapping[str, Table],
    procedure: Table,
    conditions: Sequence[str],
    data: Data,
    settings: Fitting,
) -> list[str]:
    """`counts` are the participants and their fitted responses. `learners` are the `models` at their best settings."""
    described = (
        f"The model '{name}' was {_learner([learners[name]])}{_aside(own and f'as declared: {own}')}."
        for name, own in ((name, _keys(table)) for name, table in models.items())
    )
    return [
        f"With aglab {__version__}, we fitted models to {counts[1]:,} responses of {counts[0]:,} participants, by "
        f"maximum likelihood. They were compared on the log likelihood of left-out {settings.leave_out}, in up to "
        f"{settings.folds} folds. These are the best settings for all the data. {' '.join(described)}",
        _procedure(procedure) + (f" That describes the condition '{conditions[0]}'." if conditions[1:] else ""),
        _trials(data),
    ]


def _trials(data: Data) -> str:
    first = "Models then heard each participant's own exposure. " if data.exposure else ""
    learning = "and each was then learned" if data.learn else "without learning"
    return f"{first}The participants' trials were scored on {scored(data.score)}, {learning}."


def of_design(
    settings: Designing,
    seed: int,
    pools: Mapping[str, Sequence[int]],
    trials: Mapping[str, Table],
    balance: pl.DataFrame,
) -> str:
    sizes = [joined(dict.fromkeys(f"{own[n]:,}" for own in pools.values()), "or") for n in (0, 1)]
    sentences = [
        f"With aglab {__version__} and the seed {seed}, we chose {settings.items} pairs of test items from {sizes[0]} "
        f"items of '{settings.sets[0]}' and {sizes[1]} of '{settings.sets[1]}'."
    ]
    if settings.disagree:
        sentences.append("They were those on which the models' predictions differed most, beyond a factor.")
    cues = {status: own["cue"].unique(maintain_order=True) for (status,), own in balance.group_by("status")}
    even = [cue for cue in cues.get("balanced", []) if cue not in cues.get("unbalanced", [])]
    if even:
        sentences.append(
            f"Each of these cues favoured the first item in {settings.band} of the pairs, with ties counted as "
            f"halves: {', '.join(even)}."
        )
    if "unbalanced" in cues:
        sentences.append(f"The pairs were not balanced on {', '.join(cues['unbalanced'])}.")
    if "intended" in cues:
        sentences.append(f"They were meant to differ in {', '.join(cues['intended'])}.")
    if settings.crossed:
        sentences.append(f"Half of the pairs were high in {settings.crossed}, and half were low.")
    if settings.languages > 1:
        sentences.append(f"There were {settings.languages} languages, in which the tokens had different roles.")
    for condition, phases in trials.items():
        *exposures, _ = phases.items()
        heard = joined(f"{_amount(*sizes)} ('{name}')" for name, sizes in exposures)
        sentences.append(
            f"{f'In the condition {condition!r}, participants' if len(trials) > 1 else 'Participants'} met {heard}."
        )
    runs = "The same answer was never correct" if settings.task != "rating" else "The same set never came"
    sentences.append(
        f"In the test they {_TASKS[settings.task]}, {_times(settings.repeats)}. {runs} more than "
        f"{_times(settings.longest_run)} running. The {settings.participants} participants were assigned in turn to "
        f"{len(pools) * settings.languages * settings.lists} lists."
    )
    return " ".join(sentences)


def _amount(items: int, tokens: int) -> str:
    parts = [f"{items:,} items"] if items else []
    return joined([*parts, f"an unbroken stream of {tokens:,} tokens"] if tokens else parts)
