"""Looking inside one trained network."""

from aglab.commands.cohort import Cohort
from aglab.common.manifests import Command, lock_folder
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_table
from aglab.report.stored import publish
from aglab.results.outcome import Outcome

_FILES = ("states.csv", "cohort.aglab", "figures", "report.html")


def inspect(cohort: Cohort, out: Place, *, set: str | None = None, subject: int = 1) -> Outcome:
    """Write a subject's hidden states and weights as a table and figures, and save the cohort beside them.

    Args:
        cohort: From `train` or `load_cohort`.
        out: The folder for states.csv, cohort.aglab, figures/ and report.html.
        set: The set whose items are heard. Default: the last one trained on.
        subject: Its number, from 1.
    """
    folder = user_path(out)
    name = set or cohort.sets[0]
    states = cohort.states(name, subject)
    matrices = {matrix: cohort.matrix(matrix, subject) for matrix in cohort.weights}
    with lock_folder(folder, Command("inspect"), _FILES):
        write_table(folder / "states.csv", states)
        cohort.save(folder / "cohort.aglab")
        report = publish(
            "inspect", folder, subject=subject, phases=cohort.done, items=name, states=states, matrices=matrices
        )
    return Outcome(states, report)
