"""Real files from each harness give the values that lie beside them."""

import json
import warnings

import pytest

import itemlake
from itemlake import BadInput
from tests.report import REAL_DATA

SAMPLES = REAL_DATA.parent / "formats"
# The other folders hold the files of harnesses that have no reader.
WITH_READERS = (
    "arena",
    "every-eval-ever",
    "helm",
    "inspect",
    "lighteval",
    "lm-eval",
    "py-irt",
    "swe-bench",
    "wide-csv",
)
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real samples are not beside this checkout")


def sample(name, **options):
    with warnings.catch_warnings(action="ignore"):
        return itemlake.read(SAMPLES / name, **options), json.loads((SAMPLES / name / "expected.json").read_text())


def mean(rows, metric):
    return rows[rows["metric"] == metric].groupby(["model", "item"])["score"].mean().mean()


def notes(frame):
    return "\n".join(frame.attrs["notes"])


def check_agreement(frame, expected):
    if expected.get("check", {}).get("agrees") and "on" not in expected["check"]:
        assert "aggregates match ours" in notes(frame) and "differs from the harness" not in notes(frame)


@pytest.mark.parametrize(
    "name",
    [
        "lm-eval/2023-model-in-filename",
        "lm-eval/2024-asdiv-loglikelihood",
        "lm-eval/2025-gsm8k-api-model",
        "lm-eval/2026-choice-and-generative",
        "lighteval/2025-06-flat-hotpotqa",
        "lighteval/2025-06-flat-one-row",
        "lighteval/v0.13-nested-dummy-model",
        "inspect/eval-5-epochs",
        "inspect/json-dict-scores-and-noanswer",
        "every-eval-ever/v0.2.0-from-inspect",
        "every-eval-ever/v0.2.1-from-helm-no-aggregate",
        "every-eval-ever/v0.3.0-reference",
    ],
)
def test_logs(name):
    frame, whole = sample(name)
    for expected in whole.get("benchmarks") or whole.get("logs", {"": whole}).values():
        parts = expected["benchmark"].split("|")
        rows = frame[frame["benchmark"] == parts[-2 if len(parts) > 1 else 0]]
        assert set(rows["model"]) == {expected.get("model") or whole["model"]}
        assert rows["item"].nunique() == expected["n_items"] and rows["text"].notna().all()
        for metric, value in expected["mean"].items():
            metric = rows["metric"].iloc[0] if name.startswith("every") else metric.partition(",")[0]
            assert mean(rows, metric) == pytest.approx(value)
        assert not set(rows["metric"]) & set(expected.get("metrics_without_item_score", ()))
        check_agreement(frame, expected)


def test_a_file_cut_from_a_longer_run_is_reported():
    frame, _ = sample("lm-eval/2025-gsm8k-api-model")
    assert "0.3333 here and 0.75 there (the harness scored 100 items and the file has 3)" in notes(frame)


@pytest.mark.parametrize("name", ["2024-mmlu-summarized", "hellaswag-raw", "narrativeqa-generative"])
def test_helm(name):
    frame, expected = sample(f"helm/{name}")
    assert set(frame["model"]) == {expected["model"]}
    assert frame.groupby("split")["item"].nunique().to_dict() == expected["n_items_per_split"]
    for label, value in expected["mean"].items():
        metric, split = label.split(",split=")
        assert mean(frame[frame["split"] == split], metric) == pytest.approx(value, abs=1e-9)
    assert not frame["metric"].str.contains("token|runtime|num_").any()
    primaries = [row["metric"] for row in frame.attrs["metrics"] if row["primary"]]
    assert primaries == ["f1_score" if "narrative" in name else "exact_match"]
    check_agreement(frame, expected)


@pytest.mark.parametrize("name", ["minitest", "gso-agents", "amortized-text-as-id", "terminalbench-successes-trials"])
def test_py_irt(name):
    frame, expected = sample(f"py-irt/{name}")
    assert (len(frame), frame["item"].nunique()) == (expected["n_responses"], expected["n_items"])
    assert frame.groupby("model")["score"].mean().to_dict() == pytest.approx(expected["per_model"])


@pytest.mark.parametrize("name", ["items-in-rows-true-false", "scores-beside-response-text"])
def test_matrices(name):
    frame, expected = sample(f"wide-csv/{name}")
    assert frame["item"].nunique() == expected["n_items"]
    assert frame.groupby("model")["score"].mean().to_dict() == pytest.approx(expected["mean"])


@pytest.mark.parametrize("name", ["partial-run-report", "per-instance-reports", "verified-submission-harness-report"])
def test_swe_bench_reports(name):
    frame, expected = sample(f"swe-bench/{name}")
    assert len(frame) == expected.get("n_submitted", expected["n_items"])
    assert mean(frame, "resolved") == pytest.approx(expected.get("mean_over_submitted", expected["mean"]["resolved"]))


def test_a_swe_bench_submission_needs_its_split():
    with pytest.raises(BadInput, match="--split-ids"):
        sample("swe-bench/lite-submission")
    frame, expected = sample("swe-bench/lite-submission", split_ids=SAMPLES.glob("swe-bench/partial*/agentless*"))
    assert len(frame) == 300 and mean(frame, "resolved") == pytest.approx(expected["mean"]["resolved"])
    check_agreement(frame, expected)


def test_battles():
    frame, expected = sample("arena/chatbot-arena-human-votes")
    counts = expected["winner_counts"]
    assert frame["winner"].value_counts().to_dict() == {
        "a": counts["model_a"],
        "b": counts["model_b"],
        "tie": counts["tie"] + counts["tie (bothbad)"],
    }
    assert frame["both_bad"].sum() == counts["tie (bothbad)"]

    frame, expected = sample("arena/arena-hard-judgments")
    share_a = frame["winner"].map({"a": 1, "tie": 0.5, "b": 0})
    won = share_a.where(frame["model_a"] == expected["model"], 1 - share_a)
    rates = won.mean(), (won * frame["weight"]).sum() / frame["weight"].sum()
    assert rates == pytest.approx(tuple(expected["mean"].values()))
    assert set(frame["benchmark"]) == {expected["benchmark"]} and set(frame["judge"]) == {expected["judge"]}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("inspect/json-errored", r"5 missing.*missing, not as wrong"),
        ("inspect/eval-zstd-unscored", "No record has a score"),
        ("every-eval-ever/aggregate-only", "averages only"),
    ],
)
def test_logs_without_scores_say_so(name, message):
    with pytest.raises(BadInput, match=message):
        sample(name)


def test_the_lake_gets_what_read_gives(cli):
    folders = [SAMPLES / name for name in WITH_READERS]
    done = cli("ingest", *folders, "--json")
    with warnings.catch_warnings(action="ignore"):
        direct = {table: itemlake.read(folders, table=table) for table in ("responses", "preferences")}
    assert done.json["inserted"] == sum(map(len, direct.values())) and done.json["unreadable"] == 1
    columns = ["benchmark", "item", "model", "metric", "condition", "trial", "score"]
    stored = cli.rows(f"SELECT {', '.join(columns)} FROM responses")
    assert {tuple(row.values()) for row in stored} == set(direct["responses"][columns].itertuples(index=False))
    assert (
        cli.value('SELECT count(*) FROM (FROM metrics WHERE "primary") GROUP BY benchmark ORDER BY 1 DESC LIMIT 1') == 1
    )
