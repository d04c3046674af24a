"""MLflow: an experiment for each analysis, a run for each fit and a parent for each job, logged from the driver."""

import json
import logging
import math
import os
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from itemlake.config import Config
from itemlake.display import Tables
from itemlake.errors import BadInput
from itemlake.lake.queries.export import for_spreadsheets
from itemlake.lake.relocation import MLFLOW_ARTIFACTS, MLFLOW_DATABASE
from itemlake.lake.results import FitRecord
from itemlake.lake.store import Store
from itemlake.offline import turn_telemetry_off
from itemlake.runner.tracking import registry
from itemlake.runner.tracking.descriptions import (
    LONGEST_VALUE,
    STATUSES,
    curves_of,
    job_note,
    params_of,
    run_name,
    tags_of,
)
from itemlake.runner.tracking.names import Names
from itemlake.tables import tables as declared_tables

JOBS = "jobs"
_LISTED = ["analysis", "benchmark", "metric", "cohort", "status", "seconds", "fit_id", "mlflow_run_id", "reason"]
_MLFLOW_TYPES = {"integer": "long", "number": "double", "boolean": "boolean", "timestamp": "datetime"}


def tracking_server(config: Config) -> str | None:
    return config.mlflow.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")


def embedded_store(store: Store) -> tuple[str, Path]:
    """The SQLite URI and the artifact folder inside the lake."""
    if store.folder is None:
        raise BadInput("A lake in object storage cannot hold MLflow's database. Set mlflow.tracking_uri.")
    return _sqlite_uri(store.folder / MLFLOW_DATABASE), store.folder / MLFLOW_ARTIFACTS


def cause_of(error: Exception) -> str:
    """Not its message, which may quote a URI with a password."""
    return getattr(error, "error_code", type(error).__name__)


def _sqlite_uri(database: Path) -> str:
    return f"sqlite:///{quote(str(database))}"


def _create_database(database: Path) -> None:
    """Whole or not at all. MLflow builds it in many steps, and can never finish one that a kill has cut short."""
    import mlflow

    if database.exists():
        return
    for leftover in database.parent.glob("*.part*"):
        leftover.unlink()
    # MLflow keeps a connection for each URI, so no draft's name is used twice.
    draft = database.with_name(f"{uuid.uuid4().hex}.part")
    mlflow.MlflowClient(_sqlite_uri(draft), _sqlite_uri(draft)).search_experiments(max_results=1)
    draft.rename(database)


class Tracker:
    def __init__(self, config: Config, store: Store, run_id: str) -> None:
        """What jobs before `run_id` made may be half logged."""
        turn_telemetry_off()
        import mlflow

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        self._store = store
        self._run_id = run_id
        self.wants_plots = config.mlflow.plots
        self._experiments: dict[str, str] = {}
        self._parents: dict[str, str] = {}
        self._artifacts = None
        uri = tracking_server(config)
        if uri is None:
            uri, self._artifacts = embedded_store(store)
            self._artifacts.mkdir(parents=True, exist_ok=True)
            _create_database(Path(store.location, MLFLOW_DATABASE))
        registry_uri = os.environ.get("MLFLOW_REGISTRY_URI") or uri
        self._names = Names(config.mlflow, uri, registry_uri)
        self._client = mlflow.MlflowClient(uri, registry_uri)
        self.require_answer()

    def require_answer(self) -> None:
        """Raises if the server is down."""
        self._client.search_experiments(max_results=1)

    def map(self, function: Callable[[Any], Any], values: Sequence[Any]) -> Iterator[Any]:
        """Where its charts are drawn when there is no Ray."""
        return map(function, values)

    def _experiment(self, analysis: str) -> str:
        if analysis not in self._experiments:
            name = self._names.experiment(analysis)
            found = self._client.get_experiment_by_name(name)
            if found is not None and found.lifecycle_stage == "deleted":
                self._client.restore_experiment(found.experiment_id)
            location = (self._artifacts / analysis).as_uri() if self._artifacts else None
            # The tag makes the UI open on runs, not on traces.
            tags = {"mlflow.experimentKind": "custom_model_development"}
            self._experiments[analysis] = (
                found.experiment_id if found else self._client.create_experiment(name, location, tags)
            )
        return self._experiments[analysis]

    def _already_logged(self, experiment: str, fit: FitRecord, tag: str) -> str | None:
        """A run that a killed job left unfinished is deleted."""
        if fit.run_id != self._run_id:
            for run in self._client.search_runs([self._experiment(experiment)], f"tags.{tag} = '{getattr(fit, tag)}'"):
                if run.info.status != "RUNNING":
                    return str(run.info.run_id)
                self._client.delete_run(run.info.run_id)
        return None

    def parent(self, fits: Sequence[FitRecord]) -> str:
        """The run of the job that made these."""
        job = fits[0].run_id
        if job not in self._parents:
            self._parents[job] = self._already_logged(JOBS, fits[0], "run_id") or self._log_job(fits)
        return self._parents[job]

    def _log_job(self, fits: Sequence[FitRecord]) -> str:
        job = fits[0].run_id
        statuses = Counter(fit.status for fit in fits)
        name = f"job {fits[0].time:%Y-%m-%d %H:%M} · {job[:8]}"
        tags = {"run_id": job, "mlflow.source.name": "itemlake run"}
        run_id = self._client.create_run(self._experiment(JOBS), min(map(_started, fits)), tags, name).info.run_id
        counts = {"fitted": [statuses["ok"]], "skipped": [statuses["skipped"]], "failed": [statuses["failed"]]}
        params = {
            "analyses": ", ".join(sorted({fit.analysis for fit in fits})),
            "benchmarks": ", ".join(sorted({fit.benchmark for fit in fits})),
        }
        self._log_batch(run_id, params, counts, _ended(fits[-1]))
        self._client.set_terminated(run_id, "FAILED" if statuses["failed"] else "FINISHED", _ended(fits[-1]))
        return str(run_id)

    def list_fits(self, parent: str, fits: Sequence[FitRecord]) -> None:
        """On their job's run. Each has been logged."""
        addresses = {
            fit.fit_id: f"#/experiments/{self._experiment(fit.analysis)}/runs/{fit.mlflow_run_id}" for fit in fits
        }
        self._client.set_tag(parent, "mlflow.note.content", job_note(fits, addresses))
        table = for_spreadsheets(pd.DataFrame(map(vars, fits))[_LISTED])
        self._client.log_text(parent, table.to_csv(index=False), "fits.csv")

    def log(
        self, fit: FitRecord, parent: str, tables: Tables, plots: Mapping[str, bytes], model_table: str | None
    ) -> str:
        """Returns the run's id."""
        if earlier := self._already_logged(fit.analysis, fit, "fit_id"):
            return earlier
        run = self._client.create_run(
            self._experiment(fit.analysis),
            start_time=_started(fit),
            run_name=run_name(fit),
            tags=tags_of(fit, parent, tables),
        )
        run_id = run.info.run_id
        # First, since MLflow reads back all of the run to find where its files go.
        self._log_artifacts(run_id, fit, tables, plots, model_table)
        self._log_batch(run_id, params_of(fit), curves_of(fit), _ended(fit))
        self._log_dataset(run_id, fit)
        if model_table in tables:
            registry.register(self._client, self._names.model(fit.benchmark, fit.metric), fit, run)
        self._client.set_terminated(run_id, STATUSES[fit.status], _ended(fit))
        return str(run_id)

    def _log_batch(
        self, run_id: str, params: Mapping[str, Any], curves: Mapping[str, Sequence[float]], time: int
    ) -> None:
        from mlflow.entities import Metric, Param

        self._client.log_batch(
            run_id,
            params=[Param(name, str(value)[:LONGEST_VALUE]) for name, value in params.items()],
            metrics=[
                Metric(name, float(value), time, step)
                for name, values in curves.items()
                for step, value in enumerate(values)
                if math.isfinite(value)
            ],
        )

    def _log_dataset(self, run_id: str, fit: FitRecord) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        table = declared_tables()[str(fit.data_table)]
        path = self._store.uri(table.name)
        source = {"path": path, "delta_table_version": fit.data_version}
        columns = [
            {"name": column.name, "type": _MLFLOW_TYPES.get(column.type, "string"), "required": column.required}
            for column in table.columns.values()
        ]
        # Of a Delta table, the UI shows the profile and not the source.
        profile = {"path": path, "version": fit.data_version}
        texts = map(json.dumps, (source, {"mlflow_colspec": columns}, profile))
        dataset = Dataset(table.name, f"v{fit.data_version}", "delta_table", *texts)
        self._client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])

    def _log_artifacts(
        self, run_id: str, fit: FitRecord, tables: Tables, plots: Mapping[str, bytes], model_table: str | None
    ) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, frame in tables.items():
                if name == model_table:
                    example = registry.example_of(tables)
                    registry.save_model(Path(folder), frame["content"].iloc[0], example)
                else:
                    for_spreadsheets(frame).to_csv(Path(folder, f"{name}.csv"), index=False)
            for name, content in plots.items():
                Path(folder, name).write_bytes(content)
            if fit.traceback:
                Path(folder, "traceback.txt").write_text(fit.traceback, encoding="utf-8")
            self._client.log_artifacts(run_id, folder)


def _ended(fit: FitRecord) -> int:
    return int(fit.time.timestamp() * 1000)


def _started(fit: FitRecord) -> int:
    return _ended(fit) - int((fit.seconds or 0) * 1000)
