"""The command line: arguments and printing only."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import aglab

app = typer.Typer(
    help="A laboratory for artificial grammar learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
File = Annotated[Path, Argument(help="An experiment file (TOML).")]
Folder = Annotated[Path, Argument(help="A folder of results.")]
Out = Annotated[Path | None, Option(help="The folder to write to. Default: one under results/.")]
Quick = Annotated[bool, Option("--quick", help="Run a stated subsample.")]
Workers = Annotated[int | None, Option(help="Jobs at a time. Default: one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")]
Wait = Annotated[float | None, Option(min=0, help="Seconds to wait if the scheduler has no workers. Default: 60.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key, as in learner.units=50.")]
_TABLES = "trials, curves, endpoints, online, positions, outputs, training, texts, summary or contrasts."
Subject = Annotated[int, Option(min=1, help="Which subject.")]


def _changes(assignments: list[str] | None) -> dict[str, Any]:
    from aglab.experiment.overrides import parse_assignment

    return dict(map(parse_assignment, assignments or []))


def _print(notices: list[str], *tables: Any, report: Path | None = None) -> None:
    from aglab.common.terminal import say, show

    for table in tables:
        show(table)
    for notice in notices:
        say(notice)
    if report:
        say(f"Report: {os.path.relpath(report) if report.is_relative_to(Path.cwd()) else report}")


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, Option("--version", help="Show the version.")] = False) -> None:
    if version:
        typer.echo(f"aglab {aglab.__version__}")
        raise typer.Exit


@app.command()
def run(
    file: File,
    out: Out = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    wait: Wait = None,
    set: Set = None,
) -> None:
    """Run an experiment, or go on with one."""
    from aglab.results.outcome import default_folder

    folder = out or default_folder(file.stem)
    results = aglab.run(file, folder, set=_changes(set), workers=workers, scheduler=scheduler, wait=wait, progress=True)
    key = "Means are over subjects, and ± is half of their 95% interval. Lower error means more familiar."
    _print(
        [key, *results.in_words(6), results.overview(), *results.notices()],
        *results.headline(41),
        report=folder / "report.html",
    )


@app.command()
def export(
    folder: Folder,
    file: Annotated[Path, Argument(help="The .csv, .tsv or .parquet file to write.")],
    table: Annotated[str, Option(help=_TABLES)] = "trials",
) -> None:
    """Write a table of results to a file."""
    results = aglab.load(folder)
    results.export(file, table)
    _print([*results.notices(), f"Wrote {file}"])


@app.command()
def report(folder: Folder) -> None:
    """Write any folder's report again."""
    from aglab.commands.report import report_with_notices

    page, notices = report_with_notices(folder)
    _print(notices, report=page)


@app.command()
def replicate(
    name: Annotated[str, Argument(help="A study that aglab list shows, or the folder of your own.")],
    out: Out = None,
    quick: Quick = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    wait: Wait = None,
) -> None:
    """Replicate a study and judge its claims."""
    outcome = aglab.replicate(name, out, quick=quick, workers=workers, scheduler=scheduler, wait=wait, progress=True)
    _print(outcome.notices, outcome.table.select("id", "verdict", "measured"), report=outcome.report)


@app.command()
def robustness(
    name: Annotated[
        str, Argument(help="A study or its folder, or an experiment file with contrasts and alternatives.")
    ],
    out: Out = None,
    quick: Quick = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    wait: Wait = None,
) -> None:
    """Show how far claims hang on unreported choices."""
    outcome = aglab.robustness(name, out, quick=quick, workers=workers, scheduler=scheduler, wait=wait, progress=True)
    shown = outcome.table.select("id", "readings", "holds", "nothing_learned", "decided_by")
    _print(outcome.notices, shown.rename({"nothing_learned": "unlearned"}), report=outcome.report)


@app.command()
def benchmark(
    learners: Annotated[list[str], Argument(help="Each a kind, module:Class, a settings file or a saved cohort.")],
    out: Out = None,
    quick: Quick = False,
    study: Annotated[list[str] | None, Option(help="Only this study, or a file of your own; may be repeated.")] = None,
    tune: Annotated[bool, Option("--tune", help="Also tune each learner, leaving each study out in turn.")] = False,
    baselines: Annotated[bool, Option(help="Run the shallow baselines too.")] = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    wait: Wait = None,
) -> None:
    """Score learners against what people did."""
    where: Any = {"workers": workers, "scheduler": scheduler, "wait": wait, "progress": True}
    outcome = aglab.benchmark(learners, out, quick=quick, studies=study or (), tune=tune, baselines=baselines, **where)
    tables = []
    notices = outcome.notices
    if len(outcome.table):
        tables += [
            outcome.table.pivot("learner", index=["study", "finding"], values="matches"),
            outcome.details["totals"],
        ]
    if "explained" in outcome.details:
        from aglab.common.formatting import readable_leaderboard, readable_studies

        tables += [readable_studies(outcome.details["explained"]), readable_leaderboard(outcome.details["leaderboard"])]
        notices = ["Explained is the share of the explainable variance between a study's cells.", *notices]
    _print(notices, *tables, report=outcome.report)


@app.command()
def fit(
    file: File,
    out: Out = None,
    each: Annotated[bool, Option("--each", help="Fit each participant too.")] = False,
    recovery: Annotated[bool, Option("--recovery", help="Show what the design can tell apart.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    wait: Wait = None,
    set: Set = None,
) -> None:
    """Fit models to participants' data, and compare them."""
    from aglab.common.formatting import readable_comparison, readable_recovery

    changes = {key: True for key, given in {"fit.each": each, "fit.recovery": recovery}.items() if given}
    where: Any = {"workers": workers, "scheduler": scheduler, "wait": wait, "progress": True}
    outcome = aglab.fit(file, out, set=changes | _changes(set), **where)
    tables = [readable_comparison(outcome.details["comparison"]), outcome.details["settings"]]
    if "recovery" in outcome.details:
        tables += [readable_recovery(outcome.details["recovery"]), outcome.details["recovered"]]
    key = "Log likelihoods are in nats, so higher is better. Intervals are 95%."
    if "recovery" in outcome.details:
        key += " In round brackets: how often a model was also better than all others."
    _print([key, *outcome.notices], *filter(len, tables), report=outcome.report)


@app.command()
def power(
    file: File,
    out: Out = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    wait: Wait = None,
    set: Set = None,
) -> None:
    """Give the power of a contrast, by participants and items."""
    from aglab.common.formatting import readable_power

    outcome = aglab.power(file, out, set=_changes(set), workers=workers, scheduler=scheduler, wait=wait, progress=True)
    key = "This is the power of a test over participants. The report also has that over items."
    _print([key, *outcome.notices], readable_power(outcome.table, "power"), report=outcome.report)


@app.command()
def design(file: File, out: Out = None, workers: Workers = None, set: Set = None) -> None:
    """Choose matched test items, and write participants' lists."""
    from aglab.common.formatting import readable_balance, readable_found

    outcome = aglab.design(file, out, set=_changes(set), workers=workers)
    balance = outcome.details["balance"]
    key = "A cue wins a pair if the first item has more of it, and ties count half."
    if len(balance) > 40:
        balance = balance.filter(balance["status"] != "balanced")
        key += " Balanced cues are only in balance.csv and the report."
    tables = [readable_balance(balance)] if len(balance) else []
    if "recovery" in outcome.details:
        tables.append(readable_found(outcome.details["recovery"]))
        key += " The second table says how often a fit finds the simulated model, and its mean lead in nats."
    _print([key, *outcome.notices], *tables, report=outcome.report)


@app.command()
def audit(file: File, out: Out = None, subject: Subject = 1, set: Set = None) -> None:
    """Ask whether a test can be passed without the rule."""
    outcome = aglab.audit(file, out, subject=subject, set=_changes(set))
    flagged = outcome.table.filter("flagged")
    items = outcome.details["items"]
    tables = [flagged.drop("phase", "first_mean", "second_mean", "p", "flagged", "intended"), items.drop("phase")]
    notice = f"{len(flagged)} of {len(outcome.table)} comparisons are flagged; suspect items: {len(items)}."
    if intended := outcome.table.filter("intended")["cue"].unique(maintain_order=True).to_list():
        notice += f" Intended, and so never flagged: {', '.join(intended)}."
    _print([notice], *filter(len, tables), report=outcome.report)


@app.command()
def stimuli(
    file: File,
    out: Annotated[Path | None, Option(help="Write a .csv, .tsv or .parquet file instead of printing.")] = None,
    subject: Subject = 1,
    phase: Annotated[str | None, Option(help="List this phase's trials in order, instead of the sets.")] = None,
    set: Set = None,
) -> None:
    """Print or export the exact lists."""
    from aglab.common.formatting import printable

    table = aglab.list_stimuli(file, out, subject=subject, phase=phase, set=_changes(set))
    text = f"Wrote {out}\n" if out else table.write_csv(separator="\t", quote_style="never")
    typer.echo(printable(text), nl=False)


@app.command()
def inspect(
    file: File,
    out: Out = None,
    condition: Annotated[str | None, Option(help="Which condition.")] = None,
    items: Annotated[str | None, Option(help="The set to show. Default: the last one trained on.")] = None,
    subject: Subject = 1,
    set: Set = None,
) -> None:
    """Train a cohort, save it and look inside one network."""
    from aglab.results.outcome import default_folder

    cohort = aglab.train(file, condition=condition, set=_changes(set))
    _print(
        [], report=aglab.inspect(cohort, out or default_folder(file.stem, "inside"), set=items, subject=subject).report
    )


@app.command()
def init(
    file: Annotated[Path, Argument(help="The file to write; for a replication, a folder.")] = Path("experiment.toml"),
    template: Annotated[str, Option(help="An example, a human study or a replication: see aglab list.")] = "starter",
) -> None:
    """Write a commented experiment file to start from."""
    written = aglab.init(file, template)
    typer.echo(f"Wrote {', '.join(map(str, written))}")
    verb = "replicate" if file.is_dir() else template if template in ("fit", "design") else "run"
    typer.echo(f"Run it with: aglab {verb} {file}")


@app.command("list")
def list_() -> None:
    """List learners, encodings, studies and templates."""
    for heading, entries in aglab.available().items():
        typer.echo("\n".join([heading, *(f"  {name:<18} {text}" for name, text in entries.items()), ""]))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"  # Windows gives a pipe a code page that lacks IPA
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        app()
    except (aglab.InputError, aglab.RunError) as error:
        from aglab.common.formatting import printable

        typer.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(2 if isinstance(error, aglab.InputError) else 1)
    except SystemExit as leaving:
        if leaving.code == 130:  # Ctrl-C. Results are saved by now; do not wait for kernels to return.
            typer.echo("Stopped. The same command goes on from here.", err=True)
            os._exit(130)
        raise
