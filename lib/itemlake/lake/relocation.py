"""Keeping the lake's own MLflow store whole when the lake is moved or copied.

MLflow names artifacts by absolute URI and has no call that changes one, so they are changed in its database.
"""

import sqlite3
from contextlib import closing

from itemlake.lake.folder import LakeFolder

MLFLOW_DATABASE = "mlflow/mlflow.db"
MLFLOW_ARTIFACTS = "mlflow/artifacts"
# By MLflow's table.
_COLUMNS_OF_URIS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def follow_move(lake: LakeFolder) -> None:
    """Points every link into an earlier place of the lake at this one, in one transaction."""
    if lake.folder is None or not (lake.folder / MLFLOW_DATABASE).is_file():
        return
    here = (lake.folder / MLFLOW_ARTIFACTS).as_uri() + "/"
    with closing(sqlite3.connect(lake.folder / MLFLOW_DATABASE, timeout=20)) as database, database:
        for earlier in _artifact_folders(database) - {here}:
            for table, columns in _COLUMNS_OF_URIS.items():
                for column in columns:
                    database.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:earlier) + 1) "
                        f"WHERE instr({column}, :earlier) = 1",
                        {"here": here, "earlier": earlier},
                    )


def _artifact_folders(database: sqlite3.Connection) -> set[str]:
    """Each of itemlake's experiments lies in a folder of its own, directly inside the artifacts' folder."""
    try:
        found = database.execute("SELECT artifact_location FROM experiments WHERE name LIKE 'itemlake/%'").fetchall()
    except sqlite3.DatabaseError:
        # A damaged database stops no ingest, and a run reports it.
        return set()
    folders = {location.rpartition("/")[0] + "/" for (location,) in found}
    return {folder for folder in folders if folder.endswith(f"/{MLFLOW_ARTIFACTS}/")}
