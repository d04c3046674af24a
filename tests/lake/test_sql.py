from datetime import UTC, datetime

import pyarrow.parquet as pq
import pytest

from itemlake.lake.store import Store

ODD_NAME = "=HYPERLINK(1) [bold]\x1b[2J"


@pytest.fixture
def filled(cli):
    store = Store.at(str(cli.lake))
    store.append("ingests", [{"ingest_id": "i"}])
    partition = {"analysis": "calibration", "benchmark": "b", "metric": "score", "cohort": "all"}
    for day, (fit_id, status) in enumerate([("old", "ok"), ("new", "ok"), ("broken", "failed"), ("killed", None)], 1):
        store.append("abilities", [{"fit_id": fit_id, "model": ODD_NAME, "theta": -1.5}])
        if status:
            store.append(
                "fits", [{"fit_id": fit_id, "status": status, "time": datetime(2025, 1, day, tzinfo=UTC), **partition}]
            )
    return cli


def test_views_show_only_committed_good_fits(filled):
    assert filled.value("SELECT fit_id FROM abilities") == "new"
    assert filled.value("SELECT list(fit_id ORDER BY fit_id) FROM Abilities_History") == ["new", "old"]
    assert filled.value("SELECT count(*) FROM item_dif") == 0
    listed = {row["name"] for row in filled.rows("SHOW TABLES")}
    assert {"responses", "abilities", "abilities_history", "current_fits"} <= listed
    assert not any(name.startswith("_") for name in listed)


def test_text_stays_text_in_every_format(filled, tmp_path):
    sql = "SELECT model, theta FROM abilities"
    assert "[bold]\\x1b[2J" in filled("query", sql).out
    assert filled("query", sql, "--format", "csv").out.splitlines()[1] == f"'{ODD_NAME},-1.5"
    filled("query", sql, "--output", tmp_path / "out.parquet")
    assert (
        pq.read_table(tmp_path / "out.parquet").to_pylist() == filled.rows(sql) == [{"model": ODD_NAME, "theta": -1.5}]
    )


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("DELETE FROM fits", "cannot change"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("FROM abilites", "abilities"),
        ("SELEC 1", "syntax"),
        ("FROM read_csv('pyproject.toml')", "disabled"),
    ],
)
def test_bad_queries_exit_with_2(filled, sql, message):
    refused = filled("query", sql)
    assert refused.status == 2 and message in refused.err
