"""Verdicts through the gate, the editions that they define, and exports that read back."""

import json
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

from tests.conftest import Cli
from tests.simulated_editions import wrongly_keyed

SCHEMAS = Path(__file__).parents[2] / ".venv/every-eval-ever/every_eval_ever/schemas"
VERDICTS = "item,verdict,key,note\n0,rekey,A,=why\n1,drop,,\n2,keep,,\n"
RESPONSES = "SELECT * EXCLUDE (ingest_id, source) FROM responses ORDER BY ALL"


@pytest.fixture
def lake(cli, tmp_path):
    rows, items = wrongly_keyed(0, models=12, items=40, wrong=3)
    rows = rows.assign(model="org/" + rows["model"], cost=0.25).merge(items.assign(text="Secret " + items["item"]))
    rows.assign(benchmark="quiz").to_csv(tmp_path / "quiz.csv", index=False)
    assert cli("ingest", tmp_path / "quiz.csv").status == 0
    cli.stored = rows
    return cli


def standing(lake):
    return {row["item"]: row["verdict"] for row in lake.rows("FROM current_reviews")}


def test_verdicts_are_gated_replaced_undone_and_lapse(lake, write):
    first = lake(
        "review", write("a.csv", "My review\n\nItem;Verdict;New Key\n0;Re-key;A\n\n1;DROP;\n5;;\n"), "--json"
    ).json
    assert standing(lake) == {"0": "rekey", "1": "drop"}
    for text, message in [
        ("item,verdict\n1,perhaps\n", "is not keep, drop or rekey"),
        ("item,verdict\n999,drop\n", "is not in that benchmark"),
        ("item,verdict,key\n2,rekey,B\n", "present key"),
        ("item,verdict\n4,keep\n4,drop\n", "disagree"),
        ("item,verdict\n4,\n", "has no verdicts"),
    ]:
        refused = lake("review", write("bad.csv", text))
        assert refused.status == 2 and message in refused.err

    second = lake("review", write("b.csv", "item,verdict\n1,keep\n2,drop\n"), "--json").json
    assert (second["inserted"], second["replaced"]) == (1, 1)
    assert lake("ingest", "--undo", second["ingest_id"]).status == 0
    assert standing(lake) == {"0": "rekey", "1": "drop"}

    assert lake("ingest", write("items.csv", "benchmark,item,text\nquiz,0,Secret  0\nquiz,1,Another\n")).status == 0
    assert standing(lake) == {"0": "rekey"}
    assert lake("ingest", "--undo", first["ingest_id"]).status == 0
    assert standing(lake) == {} and lake.value("SELECT count(*) FROM responses") == 480


def test_any_analysis_can_use_the_edition_and_its_fit_records_it(lake, write):
    run = ("run", "comparison", "rescoring", "--json", "--set", "mlflow.plots=false")
    assert lake(*run).json["fitted"] == 1
    lake("review", write("verdicts.csv", VERDICTS))
    assert (lake(*run).json["fitted"], lake(*run, "--edition", "reviewed").json["fitted"]) == (1, 1)
    editions = {row["analysis"]: row["edition"] for row in lake.rows("FROM current_fits")}
    assert editions["rescoring"] == "original" and editions["comparison"].startswith("reviewed-")
    after = {row["model"]: row["after"] for row in lake.rows("FROM rescored")}
    assert {row["model"]: row["score"] for row in lake.rows("FROM model_scores")} == pytest.approx(after)
    compared = lake("compare", "org/0", "org/1", "--edition", "reviewed", "--json")
    assert '"n_items": 39' in compared.out

    weighted = lake("rescore", "quiz", "--weights", write("w.csv", "Subtask;Weight\n3;1\n"), "--json").json
    expected = lake.stored[lake.stored["subtask"] == "3"].groupby("model")["score"].mean()
    assert {row["model"]: row["after"] for row in weighted} == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("format", ["parquet", "every-eval-ever"])
def test_an_export_reads_back_as_the_same_responses(lake, write, tmp_path, capsys, format):
    rated = "benchmark,metric,model,item,judge,condition,trial,attempts,score\n"
    rated += "quiz,style,org/0,5,j1,short,1,4,0.25\nquiz,style,org/0,5,j2,short,2,,1\n"
    lake("ingest", write("rated.csv", rated))
    lake("review", write("verdicts.csv", VERDICTS))
    folder = tmp_path / "out"
    assert lake("export", "quiz", "--format", format, "--output", folder, "--withhold-text").status == 0
    assert not any(b"Secret" in path.read_bytes() for path in folder.rglob("*.*"))
    assert "text" not in pd.read_parquet(folder / "items.parquet")
    card = (folder / "README.md").read_text()
    assert "1 keep, 1 drop and 1 rekey" in card and str(tmp_path) not in card

    other = Cli(tmp_path / "other", capsys)
    assert other("ingest", folder).status == 0
    expected = pd.DataFrame(lake.rows(RESPONSES)).query("item != '1'")
    regraded = (expected["answer"] == "A").astype(float)
    expected.loc[expected["item"] == "0", "score"] = regraded
    key = ["metric", "model", "item", "judge"]
    found = pd.DataFrame(other.rows(RESPONSES))
    if format == "every-eval-ever":
        # Its reader states what a table leaves unsaid.
        expected["status"] = "scored"
    pd.testing.assert_frame_equal(found.set_index(key).sort_index(), expected.set_index(key).sort_index())

    (folder / "mine.txt").write_text("keep me")
    assert "no export's" in lake("export", "quiz", "--output", folder).err and (folder / "mine.txt").exists()


@pytest.mark.skipif(not SCHEMAS.exists(), reason="`make test` fetches Every Eval Ever's schemas")
def test_an_export_is_valid_every_eval_ever(lake, tmp_path):
    assert lake("export", "quiz", "--format", "every-eval-ever", "--output", tmp_path / "out").status == 0
    aggregates, samples = (
        jsonschema.Draft7Validator(json.loads((SCHEMAS / f"{name}.schema.json").read_text()))
        for name in ("eval", "instance_level_eval")
    )
    paths = list((tmp_path / "out/data").rglob("*.json"))
    assert len(paths) == 12
    for path in paths:
        record = json.loads(path.read_text())
        aggregates.validate(record)
        for line in (tmp_path / "out" / record["detailed_evaluation_results"]["file_path"]).read_text().splitlines():
            samples.validate(json.loads(line))
