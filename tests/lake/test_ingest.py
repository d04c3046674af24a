import json

import pyarrow as pa
import pytest

import itemlake
from itemlake.lake.ingest import job as ingest
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.sources.checks.rows import KINDS
from itemlake.tables import tables

OUTCOMES = ("inserted", "replaced", "unchanged", "duplicate", "missing", "quarantined")


def grid(models, items, score=1):
    return "".join(f"m{m},i{i},{score}\n" for m in range(models) for i in range(items))


def outcomes(finished):
    counts = finished.json
    assert counts["read"] == sum(counts[name] for name in OUTCOMES)
    return {name: counts[name] for name in OUTCOMES if counts[name]}


def snapshot(lake):
    return {path: path.read_bytes() for path in lake.rglob("*") if path.is_file()}


def test_every_record_is_accounted_for_and_history_is_kept(cli, engine, write):
    first = write("a.csv", "model,item,score\n" + grid(10, 10) + "m0,i0,1\nm0,x,\nm0,y,7\nm0,z,0\nm0,z,1\n")
    assert outcomes(cli("ingest", first, "--json")) == {"inserted": 100, "duplicate": 1, "missing": 1, "quarantined": 3}
    set_aside = cli.rows("FROM quarantine ORDER BY line")
    assert [(row["file"], row["line"]) for row in set_aside] == [(str(first), line) for line in (104, 105, 106)]
    assert json.loads(set_aside[0]["record"])["score"] == "7" and "one of several" in set_aside[1]["reason"]
    with pytest.warns(UserWarning, match="3 bad records"):
        direct = itemlake.read(first)
    assert cli.rows("SELECT model, item, score FROM responses ORDER BY 1, 2") == direct[
        ["model", "item", "score"]
    ].to_dict("records")

    second = write("b.csv", "model,item,score\nm0,i0,0\nm0,i1,1\nnew,i0,1\n")
    assert outcomes(cli("ingest", second, "--json")) == {"inserted": 1, "replaced": 1, "unchanged": 1}
    store = Store.at(str(cli.lake))
    cell = {"model": ["m0"], "item": ["i0"]}
    assert [store.pinned("responses", {"responses": v}, cell)["score"].to_pylist() for v in (0, 1)] == [[1], [0]]

    assert outcomes(cli("ingest", second, "--json", "--force")) == {"unchanged": 3}
    assert store.version("responses") == 1
    assert cli.value("SELECT count(*) FROM responses") == 101
    validation = json.loads(cli.value("SELECT validation FROM ingests ORDER BY time LIMIT 1"))
    assert {one["column"] for one in validation["results"]} >= {
        "reason",
        "scaled_score",
        "attempts",
        *tables()["responses"].key,
    }
    # Later table features would shut out some readers.
    assert store.open("responses").protocol().min_reader_version == 1


def test_any_benchmark_name_is_a_safe_partition(cli, engine, write):
    names = ["a/b:c%2F d", "..", "null", "数学 é", 'it\'s "x" \\ #?*', "Case", "case", "x" * 400]
    lines = [json.dumps({"benchmark": name, "model": "NA", "item": "007", "score": 1}) for name in names]
    path = write("r.jsonl", "\n".join(lines))
    assert outcomes(cli("ingest", path, "--json")) == {"inserted": len(names)}
    assert outcomes(cli("ingest", path, "--json", "--force")) == {"unchanged": len(names)}
    store = Store.at(str(cli.lake))
    for name in names:
        (row,) = store.pinned("responses", pin(store), {"benchmark": [name]}).to_pylist()
        assert (row["benchmark"], row["model"], row["item"]) == (name, "NA", "007")


def test_spark_refuses_a_batch_too_large_to_judge_beforehand(cli, write, monkeypatch):
    monkeypatch.setattr(ingest, "MOST_LOCAL_RECORDS", 0)
    refused = cli("ingest", write("r.csv", "model,item,score\n" + grid(2, 9) + "m,a,85\n"))
    assert refused.status == 2 and "Great Expectations" in refused.err and "line 20: score '85'" in refused.err
    broken = write("late.jsonl", '{"model": "m", "item": "i", "score": 1}\n' * 140_000)
    broken.write_bytes(broken.read_bytes() + b"\xff\n")
    refused = cli("ingest", broken)
    assert refused.status == 2 and "late.jsonl is not UTF-8" in refused.err
    assert not cli.lake.exists()


def test_scales_and_metadata(cli, engine, write):
    path = write(
        "r.csv", "model,item,score,family,subtask,note\nm,i,85,llama,algebra,x\n" + "m,j,200,llama,algebra,x\n"
    )
    first = cli(
        "ingest", path, "--benchmark", "b", "--scale", "0:100", "--lower-is-better", "--max-bad", "50%", "--json"
    )
    assert outcomes(first) == {"inserted": 1, "quarantined": 1} and "Columns not kept: note" in first.err
    assert cli.rows("SELECT minimum, maximum, higher_is_better FROM metrics") == [
        {"minimum": 0, "maximum": 100, "higher_is_better": False}
    ]
    assert cli.rows("SELECT DISTINCT benchmark, subtask FROM items") == [{"benchmark": "b", "subtask": "algebra"}]

    before = snapshot(cli.lake)
    refused = cli("ingest", write("s.csv", "model,item,score\nm,k,1\n"), "--benchmark", "b", "--scale", "0:1")
    assert refused.status == 2 and "0 to 100" in refused.err and snapshot(cli.lake) == before

    facts = write("facts.csv", "model,family,Org\nm,,Meta\n")
    assert [cli("ingest", "--models", facts, "--json").json["models"] for _ in range(2)] == [1, 0]
    assert cli.rows("SELECT family, org FROM models") == [{"family": "llama", "org": "Meta"}]


@pytest.mark.parametrize("engine", ["local", "spark"])
def test_the_gate_catches_rows_that_a_reader_let_through(engine):
    from itemlake.config import load_config
    from itemlake.lake.ingest.quality import judge_accepted
    from itemlake.lake.spark import spark_session

    row = dict.fromkeys(tables()["responses"].key, "x") | {"model": None, "status": "lost", "cost": -1.0}
    row |= {"input_tokens": 0, "output_tokens": 0, "seconds": 0.0, "score": 2.0, "scaled_score": 2.0, "attempts": 0}
    rows = pa.Table.from_pylist([row], KINDS["responses"].schema)
    frame = (
        rows.to_pandas()
        if engine == "local"
        else spark_session(load_config().spark, Store.at("lake")).createDataFrame(rows)
    )
    failed = {check.arguments["column"] for check in judge_accepted(frame, tables()["responses"]) if not check.success}
    assert failed == {"model", "scaled_score", "attempts", "status", "cost"}
