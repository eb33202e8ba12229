"""Choosing an experiment's test items, and writing the files for its participants."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab.commands.audit import audit_tables
from aglab.commands.inputs import ExperimentLike, as_experiment, hearings
from aglab.common.manifests import Command, lock_folder
from aglab.common.paths import Place, user_path
from aglab.designing import experiments, exports
from aglab.designing.choices import Choice, intended_in, matched, refuse_small_pools
from aglab.designing.disagreement import most_telling
from aglab.designing.evidence import Familiarity, familiarities
from aglab.designing.folder import write_files
from aglab.designing.languages import other_languages, reversals
from aglab.designing.recovery import Chooser, recovery
from aglab.designing.trial_lists import assignment, trial_lists
from aglab.designing.versions import Version, version_of
from aglab.errors import InputError, listing, refuse_unknown, within
from aglab.experiment.designs import Designing
from aglab.experiment.experiment import ONLY_CONDITION, Experiment
from aglab.experiment.overrides import DEFAULT
from aglab.experiment.phases import Training
from aglab.fitting.problem import model_tables
from aglab.report.stored import publish
from aglab.results.outcome import Outcome, default_folder
from aglab.results.overwriting import refuse_inputs
from aglab.simulation.randomness import generator
from aglab.stimuli.tokens import Stream
from aglab.sweeps.running import Site, Where

_FILES = ("items.csv", "experiment.toml", "participants.csv", "lists", "jspsych.html", "report.html", "figures")


def design(
    experiment: ExperimentLike,
    out: Place | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    **where: Unpack[Where],
) -> Outcome:
    """Choose pairs of test items from two pools, as the [design] table asks, and write participants' lists.

    Args:
        experiment: A TOML file, an Experiment or a dict.
        out: The folder for items.csv, experiment.toml, the lists and report.html. Default: one under results/.
        set: Keys to change, as in {"design.items": 16}.
        **where: For any models: `workers`, `executor`, `scheduler`, `wait` and `progress`, as for `run`.

    Returns:
        Its `table` is items.csv. Its `details` are balance.csv, participants.csv and any recovery.csv.
    """
    site = Site(**where)
    experiment = as_experiment(experiment, set)
    notices: list[str] = []
    with within(experiment.name):
        settings = _settings(experiment)
        with within("design"):
            rivals, source = _models(experiment, settings)
    versions, seed, inputs = _versions(experiment, settings, notices)
    scores: dict[str, dict[str, Familiarity]] = {}

    def choose(version: Version, language: int) -> Choice:
        version = _in_language(version, language) if settings.languages > 1 else version
        with within(experiment.place({"condition": version.name})):
            wanted = list(dict.fromkeys([*rivals, *filter(None, [source])]))
            scores[version.name] = familiarities(experiment, version, wanted, settings.sensitivity, site)
            with within("design"):
                return _chosen(version, settings, [scores[version.name][name] for name in rivals], seed)

    choices = []
    for version in versions:
        languages = [choose(version, 1)]
        with within(experiment.name), within("design"):
            others = other_languages(languages[0], settings.languages - 1, generator(seed, 0, "languages"))
        languages += [choose(other, number) for number, other in enumerate(others, 2)]
        notices += [reversals(languages)] if others else []
        choices += languages

    with within(experiment.name):
        lists = trial_lists(choices, settings, seed)
    tables = {
        "items": pl.concat([choice.items() for choice in choices], how="diagonal"),
        "balance": pl.concat([choice.balance(settings.tolerance) for choice in choices]),
        "participants": assignment(lists, settings.participants, seed),
    }
    if rivals:
        tables["recovery"] = _recovery(
            choices, [{name: own[name] for name in rivals} for own in scores.values()], settings, seed
        )
    table = experiments.experiment_table(experiment, choices, settings)
    trouble = [_placed(choice.version.name, choice.trouble()) for choice in choices if choice.conflicts]
    notices = [
        *(trouble or [_verdict(settings)]),
        *dict.fromkeys(notices),
        *_cautions(experiment, table, choices, settings),
    ]

    files: exports.Files = {f"{name}.csv": own for name, own in tables.items()}
    files |= experiments.experiment_files(table, settings, trouble, source)
    files |= exports.for_psychopy(lists, notices) | exports.for_jspsych(lists, tables["participants"], settings)
    if source:
        models = {name: own[source] for name, own in scores.items()}
        files[experiments.SIMULATED] = exports.simulated(lists, tables["participants"], models, settings, seed)
    name = Path(experiment.name).stem or "experiment"
    folder = user_path(out or default_folder(name, "design"))
    refuse_inputs([folder / each for each in files], [*inputs, experiment.folder / Path(experiment.name).name])
    with lock_folder(folder, Command("design"), _FILES) as manifest:
        write_files(folder, manifest, files)
        report = publish(
            "design",
            folder,
            title=experiment.questions.title or name,
            settings=settings,
            seed=seed,
            pools={version.condition: [len(version.sets[pool]) for pool in version.pools] for version in versions},
            trials={each.choice.version.condition: each.sizes for each in lists},
            notices=notices,
            tables=tables,
        )
    return Outcome(tables["items"], report, tables, notices=notices)


def _settings(experiment: Experiment) -> Designing:
    if not experiment.table.get("design"):
        raise InputError('there is no [design] table. Add one, as in sets = ["legal", "illegal"] and items = 20.')
    with within("design"):
        return Designing.parse(experiment.table["design"])


def _models(experiment: Experiment, settings: Designing) -> tuple[list[str], str | None]:
    """Those that are to be told apart, and the one that simulated participants follow."""
    known = list(model_tables(experiment))
    rivals = known if settings.disagree is True else list(dict.fromkeys(settings.disagree or []))
    source = known[0] if settings.simulate is True else settings.simulate or None
    refuse_unknown("model", [*rivals, *filter(None, [source])], known)
    if len(rivals) == 1:
        raise InputError("'disagree' needs two or more different models. Add them under [models].")
    return rivals, source


def _versions(experiment: Experiment, settings: Designing, notices: list[str]) -> tuple[list[Version], int, list[Path]]:
    """The conditions; the seed; and the files that were read."""
    conditions, *swept = experiment.factors
    for factor in swept:
        if any(changes.keys() - {"learner", "subjects"} for _, changes in factor.levels):
            raise InputError(f"{experiment.name}: a design cannot sweep {factor.name}. Make its values [conditions].")
    cells = [experiment.cell({"condition": name}, [own, {"learner": "default"}]) for name, own in conditions.levels]
    versions = []
    for cell in cells:
        with within(experiment.place(cell.labels)):
            version = version_of(cell.labels["condition"], cell.procedure, settings.sets, notices)
            with within("design"):
                refuse_small_pools(version, settings.items)
        versions.append(version)
    return versions, cells[0].procedure.seed, [each.path for cell in cells for each in cell.inputs]


def _in_language(version: Version, number: int) -> Version:
    condition = "" if version.condition == ONLY_CONDITION else f"{version.condition}, "
    return replace(version, name=f"{condition}language {number}")


def _chosen(version: Version, settings: Designing, rivals: list[Familiarity], seed: int) -> Choice:
    """All languages have the same random numbers, and so the same pairs unless their tokens' features matter."""
    random = generator(seed, 0, "pairs")
    if not rivals:
        return matched(version, settings, random)
    return Choice(version, most_telling(rivals, settings.items, settings.task, random), intended_in(version, settings))


def _recovery(
    choices: list[Choice], scores: list[dict[str, Familiarity]], settings: Designing, seed: int
) -> pl.DataFrame:
    random = generator(seed, 0, "recovery of a design")
    balanced = [_chosen(each.version, settings, [], seed).pairs for each in choices]

    def drawn(version: Version) -> Any:
        return tuple(random.choice(len(version.sets[name]), settings.items, replace=False) for name in version.pools)

    designs: dict[str, Chooser] = {
        "chosen": lambda: [each.pairs for each in choices],
        "matched": lambda: balanced,
        "random": lambda: [drawn(each.version) for each in choices],
    }
    each = max(1, settings.participants // len(choices)) * settings.repeats
    return recovery(scores, designs, settings.task, each, random)


def _placed(condition: str, text: str) -> str:
    return text if condition == ONLY_CONDITION else f"{condition}: {text}"


def _verdict(settings: Designing) -> str:
    if settings.disagree:
        return f"These {settings.items} pairs were chosen to tell the models apart, and are not matched on the cues."
    which = "Each cue that is not intended" if settings.intended else "Each cue"
    return f"Balanced. {which} wins {settings.band} of the {settings.items} pairs."


def _cautions(experiment: Experiment, table: dict[str, Any], choices: list[Choice], settings: Designing) -> list[str]:
    """The written experiment is read back and audited."""
    stimuli_only = {"learner": DEFAULT, "sweep": DEFAULT}
    if "conditions" in table:
        conditions = table["conditions"].items()
        table = table | {"conditions": {name: own | {"learner": DEFAULT} for name, own in conditions}}
    written = Experiment.located(table, "", experiment.folder).with_changes([stimuli_only])
    notices = []
    suspects = audit_tables(written, hearings(written, 1))["items"]
    tested = suspects.filter(pl.col("set").is_in(settings.sets))
    if any(isinstance(item, Stream) for items in choices[0].version.sets.values() for item in items):
        tested = tested.filter(pl.col("problem") != "occurs in training")  # as words and part-words are meant to
    for (condition, name, problem), own in tested.partition_by("condition", "set", "problem", as_dict=True).items():
        notices.append(_placed(str(condition), f"Of the chosen items of '{name}', {len(own)} are marked: {problem}."))
    phases = choices[0].version.phases
    if epochs := [phase.name for phase in phases if isinstance(phase, Training) and phase.epochs > 1]:
        notices.append(f"Participants hear {listing(epochs)} once, with its 'repeats'. Its 'epochs' are for models.")
    others = [each["name"] for each in choices[0].version.keys["phases"][len(phases) :]]
    others += [phase.name for phase in phases[:-1] if not isinstance(phase, Training)]
    others += [f"the set {name}" for name in phases[-1].scored_sets if name not in settings.sets]
    if others:
        notices.append(f"The lists leave out: {listing(others)}.")
    if settings.participants % (lists := len(choices) * settings.lists):
        notices.append(f"{settings.participants} participants cannot be spread evenly over {lists} lists.")
    return notices
