"""MLflow: an experiment for each analysis and a run for each fit, logged from the driver alone."""

import json
import logging
import math
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from itemlake.analyses.base import WHOLE, Output
from itemlake.config import Config
from itemlake.errors import BadInput, SetupError
from itemlake.lake.export import for_spreadsheets
from itemlake.lake.store import Store
from itemlake.offline import turn_telemetry_off
from itemlake.runner.plan import Partition
from itemlake.runner.task import Outcome


def tracking_server(config: Config) -> str | None:
    return config.mlflow.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")


def embedded_store(store: Store) -> tuple[str, Path]:
    """The SQLite URI and the artifact folder inside the lake."""
    if store.folder is None:
        raise BadInput("A lake in object storage cannot hold MLflow's database. Set mlflow.tracking_uri.")
    return f"sqlite:///{quote(str(store.folder))}/mlflow/mlflow.db", store.folder / "mlflow/artifacts"


class Tracker:
    def __init__(self, config: Config, store: Store) -> None:
        turn_telemetry_off()
        import mlflow

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        self._store = store
        self._experiments: dict[str, str] = {}
        self._artifacts = None
        uri = tracking_server(config)
        if uri is None:
            uri, self._artifacts = embedded_store(store)
            self._artifacts.mkdir(parents=True, exist_ok=True)
        try:
            self._client = mlflow.MlflowClient(uri)
            self._client.search_experiments(max_results=1)
        except mlflow.MlflowException as error:
            raise SetupError(f"MLflow's tracking store does not answer ({error.error_code}). Check its URI.") from None

    def _experiment(self, analysis: str) -> str:
        if analysis not in self._experiments:
            name = f"itemlake/{analysis}"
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

    def log(self, fit: Mapping[str, Any], partition: Partition, outcome: Outcome) -> str:
        """`fit` is the row for `fits`. Returns the run's id."""
        from mlflow.entities import Metric, Param

        output = outcome.value or Output({}, {})
        end = int(fit["time"].timestamp() * 1000)
        tags = {name: fit[name] for name in ("fit_id", "status", "fingerprint", "package_version", "device")}
        tags |= {"mlflow.source.name": "itemlake run", "mlflow.note.content": fit["reason"] and _as_text(fit["reason"])}
        tags |= {name: value for name, value in output.diagnostics.items() if isinstance(value, str)}
        parts = [partition.benchmark, partition.metric, *([] if partition.cohort == WHOLE else [partition.cohort])]
        run_id = self._client.create_run(
            self._experiment(partition.analysis.name),
            start_time=end - int(outcome.seconds * 1000),
            run_name=" · ".join(parts)[:240],
            tags={name: str(value)[:5000] for name, value in tags.items() if value is not None},
        ).info.run_id

        params = {name: fit[name] for name in ("benchmark", "metric", "cohort", "data_version")}
        params |= partition.settings.model_dump(mode="json")
        numbers = {**output.diagnostics, "seconds": outcome.seconds, "responses": partition.rows}
        curves = {name: [value] for name, value in numbers.items() if isinstance(value, int | float)}
        self._client.log_batch(
            run_id,
            params=[Param(name, str(value)[:5000]) for name, value in params.items()],
            metrics=[
                Metric(name, float(value), end, step)
                for name, values in (curves | dict(output.curves)).items()
                for step, value in enumerate(values)
                if math.isfinite(value)
            ],
        )
        self._log_dataset(run_id, partition)
        self._log_artifacts(run_id, output, outcome.trace)
        self._client.set_terminated(run_id, "FAILED" if outcome.status == "failed" else "FINISHED", end)
        return str(run_id)

    def _log_dataset(self, run_id: str, partition: Partition) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        table, version = partition.members[0].table, partition.data_version
        source = json.dumps({"path": self._store.uri(table), "delta_table_version": version})
        dataset = Dataset(table, f"v{version}", "delta_table", source)
        self._client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])

    def _log_artifacts(self, run_id: str, output: Output, trace: str | None) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, frame in output.tables.items():
                for_spreadsheets(frame).to_csv(Path(folder, f"{name}.csv"), index=False)
            if trace:
                Path(folder, "traceback.txt").write_text(trace)
            self._client.log_artifacts(run_id, folder)


def _as_text(note: str) -> str:
    """The UI renders a run's description as Markdown, and reasons quote users' names."""
    return "".join(f"&#{ord(character)};" if character in "<>[]*_`&\\" else character for character in note)
