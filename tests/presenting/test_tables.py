import re
import shutil
from pathlib import Path

import polars as pl
import pytest

import itemlake
from itemlake.lake.spark import spark_session
from itemlake.lake.store import Store
from itemlake.tables import views
from tests.presenting.names import BENCHMARK, MARKUP, ODD_BENCHMARK

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture
def lake(fitted):
    return itemlake.Lake(fitted.lake)


@pytest.mark.parametrize("sql", blocks("cookbook.md", "sql"), ids=lambda sql: re.findall(r"FROM (\w+)", sql)[0])
def test_the_cookbook(lake, sql):
    # No item is biased in this lake.
    assert len(lake.query(sql)) > 0 or "item_dif WHERE flagged" in sql


def test_views_are_described_and_hold_what_they_say(lake, cli):
    for name in views():
        assert lake.columns(name)["about"].notna().all(), name
    health = lake.table("benchmark_health", BENCHMARK).iloc[0]
    assert (health["n_models"], health["n_items"], health["leader"]) == (70, 60, MARKUP)
    assert lake.query("SELECT count(*) AS n FROM model_profile WHERE model = ?", [MARKUP])["n"][0] == 1
    assert "leaderboard" in cli("tables").out and "theta" in cli("tables", "Leaderboard").out
    assert (
        "Did you mean leaderboard" in cli("tables", "leaderbord").err
        and "theta" in cli("query", "SELECT thetta FROM abilities").err
    )


def test_time_travel(lake, fitted, cli):
    first, _ = lake.query("SELECT ingest_id FROM ingests ORDER BY time")["ingest_id"]
    count = f"SELECT count(DISTINCT model) AS n FROM responses WHERE benchmark = '{BENCHMARK}'"
    assert [one.query(count)["n"][0] for one in (itemlake.Lake(fitted.lake, as_of=first[:8]), lake)] == [69, 70]
    assert cli("query", count, "--version", "responses=0", "--format", "json").json == [{"n": 69}]
    before = lake.query("SELECT max(time) AS time FROM ingests")["time"][0]
    assert len(itemlake.Lake(fitted.lake, as_of=before).table("leaderboard", BENCHMARK)) == 69
    assert [cli("query", count, "--as-of", when).status for when in ("2001-01-01", "soon")] == [2, 2]


def test_a_query_on_one_benchmark_opens_no_others_files(fitted, tmp_path):
    store = Store.at(str(shutil.copytree(fitted.lake, tmp_path / "copy")))
    files = store.data_files("responses")
    for path in files["path"][files["partition.benchmark"] == BENCHMARK]:
        (store.folder / "responses" / path).unlink()
    store.append("model_aliases", [{"alias": "0", "model": "zero"}])
    rows = itemlake.Lake(store.location).table("responses", ODD_BENCHMARK)
    assert len(rows) == 72 and "zero" in set(rows["model"])


def test_spark_and_polars_read_the_same_tables_as_the_docs_show(lake, fitted):
    expected = sorted(lake.query("SELECT model, theta FROM abilities").itertuples(index=False, name=None))
    spark = spark_session(fitted.spark, Store.at(fitted.lake))
    in_spark, in_polars = (block for block in blocks("sql.md", "python") if "path" in block and "current" in block)
    exec(in_spark, scope := {"spark": spark, "path": fitted.lake})
    assert sorted(map(tuple, scope["abilities"].select("model", "theta").collect())) == expected
    exec(in_polars, scope := {"path": fitted.lake})
    assert sorted(scope["abilities"].select("model", "theta").rows()) == expected
    counts = pl.scan_delta(f"{fitted.lake}/responses").group_by("benchmark").len().collect()
    assert dict(counts.rows()) == dict(lake.query("SELECT benchmark, count(*) FROM responses GROUP BY ALL").to_numpy())
