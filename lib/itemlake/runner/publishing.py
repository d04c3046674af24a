"""Writing a run's fits to the lake: results first and `fits` last, so that a killed run shows nothing half-written."""

import json
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import pyarrow as pa
import pyarrow.dataset

import itemlake
from itemlake.lake.outages import patiently
from itemlake.lake.results import FitRecord, add_fits
from itemlake.lake.store import Store
from itemlake.runner.plan import Partition
from itemlake.runner.task import Outcome, Storable

# A commit for every fit would be slow; one at the end would lose a long run's work to a crash.
_PUBLISH_EVERY_SECONDS = 30


class Publisher:
    def __init__(self, store: Store, run_id: str) -> None:
        self._store = store
        self._run_id = run_id
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._fits: list[FitRecord] = []
        self._results: dict[str, list[pa.Table]] = defaultdict(list)
        self._last_commit = time.monotonic()

    def add(self, partition: Partition, outcome: Outcome) -> FitRecord:
        output: Storable = outcome.value or Storable(diagnostics=json.dumps({"n_models": partition.n_models}))
        fit = _record(self._run_id, partition, outcome, output)
        for table, rows in output.tables.items():
            fit_ids = pa.repeat(fit.fit_id, len(rows))
            self._results[table].append(rows.set_column(rows.column_names.index("fit_id"), "fit_id", fit_ids))
        self._fits.append(fit)
        if time.monotonic() - self._last_commit > _PUBLISH_EVERY_SECONDS:
            self.commit()
        return fit

    def commit(self) -> None:
        fits = self._fits
        results = self._results
        # First, so that a commit that fails part of the way is not tried again with the same rows.
        self._start_afresh()
        for table, parts in results.items():
            rows = pa.concat_tables(parts)
            self._write_once(table, rows["fit_id"][0].as_py(), partial(self._store.append, table, rows))
        if fits:
            self._write_once("fits", fits[0].fit_id, partial(add_fits, self._store, fits))

    def _write_once(self, table: str, fit_id: str, write: Callable[[], None]) -> None:
        """When the storage is cut off, a commit may have gone through although its answer never came.

        Then the table has `fit_id`, which is one of those that `write` adds.
        """
        was_tried = False

        def write_unless_written() -> None:
            nonlocal was_tried
            if was_tried and self._store.dataset(table).count_rows(filter=pa.dataset.field("fit_id") == fit_id):
                return
            was_tried = True
            write()

        patiently(self._store, write_unless_written)


def _record(run_id: str, partition: Partition, outcome: Outcome, output: Storable) -> FitRecord:
    return FitRecord(
        fit_id=uuid.uuid4().hex,
        run_id=run_id,
        time=datetime.now(UTC),
        analysis=partition.analysis.name,
        benchmark=partition.benchmark,
        metric=partition.metric,
        cohort=partition.cohort,
        status=outcome.status,
        n_rows=partition.rows,
        reason=" ".join(filter(None, [outcome.reason, *output.warnings])) or None,
        converged=output.converged,
        data_table=partition.members[0].table,
        data_version=partition.data_version,
        fingerprint=partition.fingerprint,
        analysis_version=partition.analysis.version,
        package_version=itemlake.__version__,
        device=outcome.device,
        seconds=outcome.seconds,
        traceback=outcome.trace,
        versions=json.dumps(partition.versions),
        settings=partition.settings.model_dump_json(),
        diagnostics=output.diagnostics,
        curves=output.curves,
        outline=partition.outline.to_json() if partition.outline else None,
        edition=partition.edition,
    )
