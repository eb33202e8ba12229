"""Running plans into their folders."""

import math
import time
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from pathlib import Path

from aglab.common.columns import Cells
from aglab.common.manifests import RUN, lock_folder
from aglab.errors import InputError, RunError
from aglab.results.bundles import Finished, discard, read_bundles, write_bundle
from aglab.results.folder import NAMES, computed_by
from aglab.sweeps import resume
from aglab.sweeps.dividing import gaps_in, jobs_for
from aglab.sweeps.executors import Pool
from aglab.sweeps.jobs import Job, Tables
from aglab.sweeps.plan import Plan
from aglab.sweeps.progress import Progress
from aglab.version import __version__

# Finished jobs wait for company in a bundle no longer than either of these.
_SECONDS = 1.0
_ROWS = 200_000


def run_plans(plans: Mapping[Path, Plan], pool: Pool, progress: Progress) -> None:
    """Compute whatever each folder lacks. A failing job stops no other; failures are raised at the end."""
    with ExitStack() as stack:
        manifests = {folder: stack.enter_context(lock_folder(folder, RUN, NAMES)) for folder in plans}
        older = [folder for folder in plans if computed_by(manifests[folder]) != __version__]
        for folder, plan in plans.items():  # every refusal comes before any change
            resume.refuse_changes(folder, manifests[folder], plan)
            if folder in older:
                resume.refuse_to_mix_versions(folder, manifests[folder], plan)

        gaps = {}
        wanted = 0
        for folder, plan in plans.items():
            if folder in older:
                resume.record_questions(folder, manifests[folder], plan)
                continue
            resume.record(folder, manifests[folder], plan)
            bundles = read_bundles(folder)
            for bundle in bundles.damaged:
                progress.note(f"{bundle} is damaged, and is computed again.")
            discard(folder, bundles.damaged)
            gaps[folder] = gaps_in(plan, bundles.done())
            wanted += int(plan.cells.unique(Cells.KEY)[Cells.SUBJECTS].sum())

        missing = [gap for own in gaps.values() for gap in own]
        networks = sum(len(gap.subjects) for gap in missing)
        progress.begin(sum(gap.effort for gap in missing), networks, kept=max(0, wanted - networks))
        stack.callback(progress.end)
        jobs = ((folder, job) for folder, own in gaps.items() for job in jobs_for(plans[folder], own, pool.workers()))
        _Run(plans, pool, progress).complete(jobs)


class _Run:
    def __init__(self, plans: Mapping[Path, Plan], pool: Pool, progress: Progress) -> None:
        self._plans = plans
        self._pool = pool
        self._progress = progress
        self._flying: dict[Future[Tables], tuple[Path, Job]] = {}
        self._finished: dict[Path, list[Finished]] = {}  # and not yet saved
        self._rows = 0  # in those
        self._failures = 0
        self._first_failure = ""

    def complete(self, jobs: Iterator[tuple[Path, Job]]) -> None:
        saved = time.monotonic()
        waiting = next(jobs, None)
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
            others = f" and {len(job.cells) - 1} more cell(s) that begin alike," if len(job.cells) > 1 else ""
            place = self._plans[folder].experiment.place(job.cells[0].labels)
            where = traceback.extract_tb(error.__traceback__)[-1]
            origin = "" if isinstance(error, InputError | RunError) else f" ({where.filename}, line {where.lineno})"
            self._failures += 1
            if not self._first_failure:
                subjects = f"subjects {job.subjects[0]} to {job.subjects[-1]}"
                self._first_failure = f"{place}{others} {subjects}: {type(error).__name__}: {error}{origin}"
        else:
            for cell, own in zip(job.cells, tables, strict=True):
                self._finished.setdefault(folder, []).append(Finished(cell.key, job.subjects, own))
                self._rows += sum(map(len, own.values()))
        self._progress.advance(job.effort)

    def _save(self) -> None:
        self._rows = 0
        while self._finished:
            write_bundle(*self._finished.popitem())
