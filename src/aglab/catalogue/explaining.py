"""Running entrants through the studies that have people's means, and scoring them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from aglab.analysis.explained import Score, score, simulation_noise
from aglab.analysis.human_cells import CellErrors, cell_errors
from aglab.catalogue.entrants import Entrant
from aglab.catalogue.tuning import best_without, settings_for
from aglab.common.columns import Cells
from aglab.common.formatting import slug
from aglab.errors import within
from aglab.experiment.experiment import SUBJECTS, Experiment
from aglab.experiment.means import Human
from aglab.results.results import Results
from aglab.simulation.design import design_of
from aglab.simulation.randomness import generator
from aglab.sweeps.plan import Plan
from aglab.sweeps.processes import Map
from aglab.sweeps.progress import Progress
from aglab.sweeps.running import Site

Place = tuple[str, ...]  # the folders above a study's
Placed = Mapping[Place, Entrant]
Found = TypeVar("Found")
_OTHER_SEED = 1000
_FEWEST = 4  # subjects in tuning
_STEADY = 0.02  # the simulation's noise in one study's share, up to which a cohort is large enough
_MOST_GROWTH = 16  # times a study's own number of subjects
_MOST_EFFORT = 30e9  # nanoseconds, by the learner's own guess, past which a cohort does not grow
_COLUMNS = ["condition", "subject", "phase", "set", "trial", "item", "position", "token", "error", "diverged"]


class Scored(NamedTuple):
    """One entrant on one study."""

    score: Score
    note: str = ""  # why it counts as zero
    setting: Mapping[str, Any] = {}  # the changes that tuning chose
    taken: bool = True
    errors: CellErrors | None = None
    effort: float = 0.0  # of the run
    noise: float = 0.0  # of the share, between simulated cohorts


@dataclass(frozen=True)
class Bench:
    """The studies, and where they are run. Results that the `folder` has are not computed again."""

    studies: dict[str, Experiment]
    folder: Path
    site: Site
    most_subjects: int
    progress: Progress  # it advances by one for each entrant or setting on each study
    spread: Map = map  # what goes through a series of runs

    def human(self, study: str) -> Human:
        human = self.studies[study].questions.human
        assert human
        return human

    def constant(self) -> dict[str, Scored]:
        return {study: Scored(self._score(study, None)) for study in self.studies}

    def size(self, study: str) -> int:
        """Subjects in each condition. A study says how many it needs for steady means."""
        return min(self.most_subjects, self.studies[study].table.get("subjects", SUBJECTS))

    def scored(self, entrants: Mapping[str, Entrant]) -> dict[str, dict[str, Scored]]:
        """By entrant and study. All meet a study together, so that its stimuli are made once."""
        placed: dict[Place, Entrant] = {("means", title): entrant for title, entrant in entrants.items()}
        found = dict(zip(self.studies, self._each(Bench._steady, [(study, placed) for study in self.studies])))
        return {title: {study: found[study]["means", title] for study in self.studies} for title in entrants}

    def tuned(self, entrant: Entrant, title: str, budget: int) -> tuple[dict[str, Scored], dict[str, Any]]:
        """Each study at the setting that is best for the others, and the setting that is best for all.

        Settings are chosen on one seed with half the subjects. The chosen ones are run again on the entrant's own seed.
        """
        settings = settings_for(entrant, next(iter(self.studies.values())), budget)
        other_seed = {"seed": (entrant.settings.seed or 0) + _OTHER_SEED}
        alike: dict[str, dict[Place, Entrant]] = {}  # those that have the same stimuli
        for number, setting in enumerate(settings):
            key = repr({name: value for name, value in setting.items() if name != "learner"})
            alike.setdefault(key, {})["tuning", title, str(number)] = entrant.changed(setting | other_seed)
        scores: list[dict[str, float]] = [{} for _ in settings]
        tries = list(product(self.studies, alike.values()))
        for (study, _), shares in zip(tries, self._each(Bench._tried, tries)):
            for place, share in shares.items():
                scores[int(place[-1])][study] = share

        folds = self.folds()
        numbers = {study: best_without(scores, folds, fold) for study, fold in folds.items()}
        finals: list[tuple[str, Placed]] = []
        for study, number in numbers.items():
            finals.append((study, {("tuned", title, str(number)): entrant.changed(settings[number])}))
        found = {}
        for (study, number), scored in zip(numbers.items(), self._each(Bench._steady, finals)):
            found[study] = scored["tuned", title, str(number)]._replace(setting=settings[number])
        return found, settings[best_without(scores, folds, None)]

    def _each(self, method: Callable[..., Found], tasks: Sequence[tuple[str, Placed]]) -> list[Found]:
        """What a method finds for each study and its entrants. The runs are independent, and may be done elsewhere."""
        portable = replace(self, progress=Progress(), spread=map)
        found = []
        for (_, entrants), each in zip(tasks, self.spread(partial(method, portable), *zip(*tasks))):
            found.append(each)
            self.progress.advance(len(entrants))
        return found

    def _tried(self, study: str, entrants: Placed) -> dict[Place, float]:
        subjects = max(self.size(study) // 2, min(self.size(study), _FEWEST))
        return {place: each.score.explained for place, each in self._run(study, entrants, subjects).items()}

    def _steady(self, study: str, entrants: Placed) -> dict[Place, Scored]:
        """Each cohort grows fourfold while the share hangs on which subjects were simulated."""
        subjects = self.size(study)
        most = min(self.most_subjects, _MOST_GROWTH * subjects)
        found: dict[Place, Scored] = {}
        growing = dict(entrants)
        while growing:
            for place, scored in self._run(study, growing, subjects).items():
                if scored.errors:
                    random = generator(0, 0, f"cohorts of {study}")
                    scored = scored._replace(noise=simulation_noise(self.human(study), scored.errors, random))
                found[place] = scored
                if scored.noise <= _STEADY or 4 * subjects > most or 4 * scored.effort > _MOST_EFFORT:
                    del growing[place]
            subjects *= 4
        return found

    def _run(self, study: str, entrants: Placed, subjects: int) -> dict[Place, Scored]:
        plans = {place: each.once().planned(self.studies[study], subjects) for place, each in entrants.items()}
        folders = {place: self.folder.joinpath(*map(slug, place), slug(study)) for place in plans}
        finished = self.site.run({folders[place]: plan for place, plan in plans.items() if isinstance(plan, Plan)})
        found = {}
        for place, plan in plans.items():
            if isinstance(plan, Plan):
                with within(self.studies[study].name):
                    scored = self._from_results(study, finished[folders[place]])
                found[place] = scored._replace(effort=plan.cells[Cells.EFFORT].dot(plan.cells[Cells.SUBJECTS]) or 0)
            else:
                found[place] = self._refused(study, f"cannot take it: {plan}")
        return found

    def folds(self) -> dict[str, str]:
        return {study: self.human(study).materials or study for study in self.studies}

    def _from_results(self, study: str, results: Results) -> Scored:
        human = self.human(study)
        tables = [results.scan(name) for name in ("trials", "online")]
        kept = [each.select(name for name in _COLUMNS if name in each.collect_schema()) for each in tables]
        rows = pl.concat(kept, how="diagonal_relaxed").collect()
        if rows["diverged"].any() or not rows["error"].is_finite().all():
            return self._refused(study, "some networks diverged")
        if (rows["item"].is_null() & rows["position"].is_null()).any():  # a stream that was scored whole
            return self._refused(study, "cannot take it: the learner has no error for each token")
        errors = cell_errors(human, rows, self._endings(study))
        if not errors.differ:
            note = "its errors differ between cells no more than between subjects"
            return Scored(self._score(study, None), note, errors=errors)
        return Scored(self._score(study, errors.pooled), errors=errors)

    def _refused(self, study: str, reason: str) -> Scored:
        return Scored(self._score(study, None), reason, taken=False)

    def _endings(self, study: str) -> dict[str, list[str]]:
        wanted = {cell.ending for cell in self.human(study).means if isinstance(cell.ending, str)}
        sets = design_of(next(self.studies[study].cells()).procedure).sets(1) if wanted else {}
        return {name: [" ".join(item) for item in sets[name].items] for name in wanted}

    def _score(self, study: str, errors: np.ndarray | None) -> Score:
        """Every learner meets the same draws of a study's sampling errors."""
        return score(self.human(study), errors, generator(0, 0, f"errors of {study}"))
