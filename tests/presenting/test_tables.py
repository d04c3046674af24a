import io
import json
import re
import shutil
from pathlib import Path

import pandas as pd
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


def recipes():
    """The cookbook's queries, by the first table that each reads."""
    return [(re.findall(r"FROM (\w+)", sql)[0], sql) for sql in blocks("cookbook.md", "sql")]


def first_model(lake):
    return lake.table("abilities").sort_values(["benchmark", "component", "rank", "model"])["model"].iloc[0]


def leaders(lake):
    return lake.table("abilities", BENCHMARK).query("tied_with_leader")[["model", "rank", "theta"]]


def sizes_of_benchmarks(lake):
    good_fits = lake.table("fits").query("status == 'ok'")
    benchmarks = good_fits[["benchmark", "metric"]].drop_duplicates()
    ranked = pd.concat([lake.table(name) for name in ("abilities", "ratings", "joint_abilities")])
    sizes = ranked.groupby(["benchmark", "metric"]).size().rename("n_models").reset_index()
    return benchmarks.merge(sizes, how="left")[["benchmark", "n_models"]]


def head_of_the_queue(lake):
    return lake.table("item_audit", BENCHMARK).nsmallest(20, "review_rank")[["item", "suspicion"]]


def no_biased_items(lake):
    return pd.DataFrame(columns=["benchmark", "focal", "item", "delta"])


def most_flattered(lake):
    scores = lake.table("adjusted_scores").query("coverage < 1").eval("flattery = naive - dr")
    return scores.nlargest(10, "flattery")[["benchmark", "model", "naive", "dr"]]


def first_models_ranks(lake):
    abilities = lake.table("abilities")
    abilities["ranked_among"] = abilities.groupby(["benchmark", "component"])["model"].transform("size")
    return abilities[abilities["model"] == first_model(lake)][["benchmark", "rank", "ranked_among"]]


def record_holder(lake):
    # Only this benchmark's models have a date, and it is the same for all.
    return lake.table("abilities", BENCHMARK).query("rank == 1")[["benchmark", "model", "theta"]]


def difficulty_of_subtasks(lake):
    items = lake.table("item_parameters").merge(lake.table("items")[["benchmark", "item", "subtask"]], how="left")
    subtasks = items.groupby(["benchmark", "subtask"], dropna=False)["difficulty"]
    return subtasks.agg(difficulty="median", items="size").reset_index()


def short_form(lake):
    return lake.table("item_subsets", BENCHMARK)[["position", "item"]]


def best_on_unseen_items(lake):
    models = lake.table("predicted_responses").groupby(["benchmark", "model"])["predicted"]
    return models.agg(unseen="size", predicted="mean").reset_index().nlargest(10, "predicted")


def first_models_history(lake):
    history = lake.table("abilities_history")
    return history[history["model"] == first_model(lake)][["benchmark", "rank", "rank_low", "rank_high"]]


def skipped_fits(lake):
    return lake.table("fits").query("status != 'ok'")[["analysis", "benchmark", "reason"]].drop_duplicates()


# Each recipe's answer, worked out in pandas from the stored tables, with no view.
ANSWERS = {
    "leaderboard": leaders,
    "benchmark_health": sizes_of_benchmarks,
    "items_to_review": head_of_the_queue,
    "item_dif": no_biased_items,
    "adjusted_scores": most_flattered,
    "model_profile": first_models_ranks,
    "ability_over_time": record_holder,
    "item_parameters": difficulty_of_subtasks,
    "item_subsets": short_form,
    "predicted_responses": best_on_unseen_items,
    "abilities_history": first_models_history,
    "fits": skipped_fits,
}


def assert_same_rows(found, expected):
    """In the expected columns, and in any order."""
    columns = list(expected)
    pd.testing.assert_frame_equal(
        found[columns].sort_values(columns, ignore_index=True),
        expected.sort_values(columns, ignore_index=True),
        check_dtype=False,
        rtol=1e-12,
    )


def test_every_recipe_has_its_own_answer():
    assert [table for table, _ in recipes()] == list(ANSWERS)


@pytest.mark.parametrize("table", ANSWERS)
def test_the_cookbook(lake, table):
    expected = ANSWERS[table](lake)
    assert expected.empty == (table == "item_dif")
    assert_same_rows(lake.query(dict(recipes())[table]), expected)


def test_the_recipe_for_biased_items_would_list_the_largest_first(lake):
    # No item is biased in this lake, so the recipe is turned on the others.
    found = lake.query(dict(recipes())["item_dif"].replace("WHERE flagged", "WHERE NOT flagged"))
    largest = lake.table("item_dif")["delta"].abs().nlargest(20)
    assert len(found) == 20
    assert found["delta"].abs().tolist() == largest.tolist()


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


def test_each_key_names_one_row(lake):
    for name in [*views(), "abilities", "abilities_history", "item_dif", "study_designs"]:
        key = lake.columns(name).query("key")["column"]
        assert len(key) and not lake.table(name).duplicated(key.tolist()).any(), name
    assert lake.tables()["name"][0] == "leaderboard"


def test_an_items_flags_are_one_row_with_their_directions(fitted, tmp_path):
    store = Store.at(str(shutil.copytree(fitted.lake, tmp_path / "copy")))
    dif, drift = store.frame("item_dif"), store.frame("drift_items")
    store.replace("item_dif", dif.assign(flagged=dif["item"] == "3", delta=dif["focal"].map({"a": 2.0}).fillna(-2)))
    store.replace("drift_items", drift.assign(drifted=drift["item"] == "3"))
    lake = itemlake.Lake(store.location)
    flags = lake.table("item_flags", BENCHMARK).set_index("item")
    assert len(flags) == 60 and set(drift["level"]) == {"subtask"}
    assert set(flags.index[flags["drifted"]]) == {str(number) for number in range(3, 60, 5)}
    assert flags.index[flags["tilted"]].tolist() == ["3"]
    reason = lake.table("items_to_review", BENCHMARK).set_index("item")["reason"]["3"]
    assert ("favours a" in reason or "hinders <i>b</i>" in reason) and "Nothing stands out" not in reason


def test_earlier_abilities_are_put_on_the_current_scale_as_diff_does(lake, cli):
    fits = lake.table("calibration_fits", BENCHMARK)
    assert fits["is_current"].tolist() == [False, True] and fits["kind"].isin(["rasch", "2pl"]).all()
    moves = pd.DataFrame(cli("diff", *fits["fit_id"], "--json").json).query("parameter == 'theta'").set_index("name")
    changes = lake.table("ability_changes", BENCHMARK).query("not is_current").set_index("model")["change"]
    assert len(changes) == 69 and (changes - moves["change"]).abs().max() < 0.02


def test_lists_repeated_names_and_pivots(cli, tmp_path):
    written = cli("query", "SELECT range(2000) AS numbers", "--format", "csv").out
    assert json.loads(pd.read_csv(io.StringIO(written))["numbers"][0]) == list(range(2000))
    cli("query", "SELECT 1 AS a, 2 AS a, 3 AS a_1", "--output", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").iloc[0].to_dict() == {"a": 1, "a_2": 2, "a_1": 3}
    assert cli.rows("PIVOT (SELECT benchmark FROM abilities) ON benchmark;") == [{ODD_BENCHMARK: 6, BENCHMARK: 70}]
    assert cli("query", "CREATE TABLE mine AS PIVOT abilities ON benchmark").status == 2


def test_time_travel(lake, fitted, cli):
    first, _ = lake.query("SELECT ingest_id FROM ingests ORDER BY time")["ingest_id"]
    count = f"SELECT count(DISTINCT model) AS n FROM responses WHERE benchmark = '{BENCHMARK}'"
    assert itemlake.Lake(fitted.lake, as_of=first[:8]).query(count)["n"][0] == 69
    assert lake.query(count)["n"][0] == 70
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
    in_spark, in_polars = [block for block in blocks("sql.md", "python") if "path" in block and "current" in block]
    scope = {"spark": spark, "path": fitted.lake}
    exec(in_spark, scope)
    assert sorted(map(tuple, scope["abilities"].select("model", "theta").collect())) == expected
    scope = {"path": fitted.lake}
    exec(in_polars, scope)
    assert sorted(scope["abilities"].select("model", "theta").rows()) == expected
    counts = pl.scan_delta(f"{fitted.lake}/responses").group_by("benchmark").len().collect()
    assert dict(counts.rows()) == dict(lake.query("SELECT benchmark, count(*) FROM responses GROUP BY ALL").to_numpy())
