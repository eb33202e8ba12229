"""Running plans into their folders."""

import math
import time
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from aglab.common.writing import ANOTHER_FOLDER, lock_folder
from aglab.errors import InputError, RunError
from aglab.results import folder as layout
from aglab.results.bundles import discard, read_parts, write_part
from aglab.results.reader import Reader
from aglab.sweeps.executors import Pool
from aglab.sweeps.jobs import Job, Tables
from aglab.sweeps.plan import Plan
from aglab.version import __version__

_SECONDS, _ROWS = 1.0, 200_000  # finished jobs wait for company in a part no longer than either


class Progress:
    """Hears how a run goes. This one says nothing."""

    def begin(self, effort: float, networks: int, kept: int) -> None: ...

    def advance(self, effort: float) -> None: ...

    def note(self, text: str) -> None: ...

    def end(self) -> None: ...


def run_plans(plans: Mapping[Path, Plan], pool: Pool, progress: Progress) -> None:
    """Compute whatever each folder lacks. A failing job stops no other; failures are raised at the end."""
    with ExitStack() as stack:
        manifests = {folder: stack.enter_context(lock_folder(folder, layout.KIND, layout.NAMES)) for folder in plans}
        for folder, plan in plans.items():
            layout.refuse_changes(folder, manifests[folder], plan)
        finished = [folder for folder in plans if layout.computed_by(manifests[folder]) != __version__]
        for folder in finished:
            _refuse_to_mix_versions(folder, manifests[folder], plans[folder])
        for folder in finished:
            layout.record_questions(folder, manifests[folder], plans[folder])
        plans = {folder: plan for folder, plan in plans.items() if folder not in finished}
        missing, effort, networks = {}, 0.0, 0
        for folder, plan in plans.items():
            layout.record(folder, manifests[folder], plan)
            parts = read_parts(folder)
            for part in parts.damaged:
                progress.note(f"{part} is damaged, and is computed again.")
            discard(folder, parts.damaged)
            missing[folder] = todo = plan.missing(parts.done())
            sizes = todo[".last"] - todo[".first"] + 1
            effort, networks = effort + float((sizes * todo[".effort"]).sum()), networks + int(sizes.sum())
        wanted = sum(int(plan.cells.unique(".cell")[".subjects"].sum()) for plan in plans.values())
        progress.begin(effort, networks, max(0, wanted - networks))
        stack.callback(progress.end)
        jobs = ((folder, job) for folder, plan in plans.items() for job in plan.jobs(missing[folder], pool.workers()))
        _Run(plans, pool, progress).complete(jobs)


def _refuse_to_mix_versions(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Another version's results can be analysed again, provided that they are all there."""
    stored = layout.read_cells(folder, manifest)
    places = layout.places_in(stored, plan.cells)
    if not places.has_nulls():
        wanted = stored[places].with_columns(plan.cells[".subjects"])
        if Reader(folder).finished(wanted) == wanted[".subjects"].sum():
            return
    raise InputError(
        f"{folder} holds results of aglab's version {layout.computed_by(manifest)}, and this is {__version__}. They "
        f"can be analysed again, but no networks can be added. Nothing was changed. {ANOTHER_FOLDER}"
    )


class _Run:
    def __init__(self, plans: Mapping[Path, Plan], pool: Pool, progress: Progress) -> None:
        self._plans, self._pool, self._progress = plans, pool, progress
        self._flying: dict[Future[Tables], tuple[Path, Job]] = {}
        self._finished: dict[Path, list[tuple[Job, Tables]]] = {}
        self._rows, self._failures, self._first_failure = 0, 0, ""

    def complete(self, jobs: Iterator[tuple[Path, Job]]) -> None:
        saved, waiting = time.monotonic(), next(jobs, None)
        try:
            while waiting or self._flying:
                while waiting and self._has_room_for(waiting[1]):
                    self._flying[self._pool.submit(waiting[1])] = waiting
                    waiting = next(jobs, None)
                for future in wait(self._flying, 0.2, FIRST_COMPLETED).done:
                    self._collect(future)
                if self._rows >= _ROWS or time.monotonic() - saved >= _SECONDS:
                    self._save()
                    self._pool.check(self._progress.note)
                    saved = time.monotonic()
        except BrokenExecutor as error:
            raise RunError(f"the executor broke ({error}). Finished results are kept; repeat to go on.") from error
        finally:
            for future in self._flying:
                future.cancel()
            self._save()
        if self._failures:
            self._pool.check(self._progress.note)  # a lost scheduler fails the last jobs, through no fault of theirs
            raise RunError(
                f"{self._failures} job(s) failed. The other results are kept, and the same command tries these "
                f"again. The first was {self._first_failure}"
            )

    def _has_room_for(self, job: Job) -> bool:
        """Two jobs for each worker, as far as memory allows."""
        if len(self._flying) >= 2 * self._pool.workers():
            return False
        taken = sum(each.memory for _, each in self._flying.values()) if self._pool.memory < math.inf else 0
        return not self._flying or taken + job.memory <= self._pool.memory

    def _collect(self, future: Future[Tables]) -> None:
        folder, job = self._flying.pop(future)
        try:
            tables = future.result()
        except Exception as error:
            place = self._plans[folder].experiment.place(job.cell.labels)
            where = traceback.extract_tb(error.__traceback__)[-1]
            origin = "" if isinstance(error, InputError | RunError) else f" ({where.filename}, line {where.lineno})"
            self._failures += 1
            self._first_failure = self._first_failure or (
                f"{place} subjects {job.subjects[0]} to {job.subjects[-1]}: {type(error).__name__}: {error}{origin}"
            )
        else:
            self._finished.setdefault(folder, []).append((job, tables))
            self._rows += sum(map(len, tables.values()))
        self._progress.advance(job.effort * len(job.subjects))

    def _save(self) -> None:
        self._rows = 0
        while self._finished:
            write_part(*self._finished.popitem())
