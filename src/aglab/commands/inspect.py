"""A page about the inside of one trained network."""

from aglab.commands.train import Cohort
from aglab.common.paths import Place, user_path
from aglab.common.writing import lock_folder, write_table
from aglab.results.outcome import Outcome


def inspect(cohort: Cohort, out: Place, *, set: str | None = None, subject: int = 1) -> Outcome:
    """Write states.csv, figures/, report.html and the cohort itself. The default set is the last one trained on."""
    from aglab.report import insides
    from aglab.report.page import Page
    from aglab.report.style import panels

    folder, name = user_path(out), set or cohort.sets[0]
    states = cohort.states(name, subject)
    with lock_folder(folder, "inspect", ("states.csv", "cohort.aglab", "figures", "report.html")):
        write_table(folder / "states.csv", states)
        cohort.save(folder / "cohort.aglab")
        page = Page(folder, f"Inside subject {subject}", f"After the phases: {', '.join(cohort.done)}.")
        page.heading(f"Hidden states on the set '{name}'")
        figure, (axes,) = panels(height=4.5)
        insides.components(states, axes)
        page.figure("components", figure, "The state after each token, on the first two principal components.")
        if (tokens := states["token"].n_unique()) > 1:
            figure, (axes,) = panels(height=1.2 + 0.17 * min(tokens, 40))
            insides.clusters(states, axes)
            page.figure("clusters", figure, "Average-linkage clustering of the mean state after each token.")
        page.heading("Weights")
        for matrix in cohort.weights:
            figure, (axes,) = panels(height=4)
            cohort.plot_weights(matrix, subject, axes)
            page.figure(f"weights-{matrix}", figure, f"The matrix '{matrix}'.")
        return Outcome(states, page.write())
