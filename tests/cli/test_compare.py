"""`itemlake compare` on simulated logs and tables, with no lake unless a test makes one."""

from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

import itemlake
from tests.cli.test_commands import HEAVY, loaded_by
from tests.sources import logs

GOOD = [1] * 40 + [0] * 20
BAD = [0] * 15 + GOOD[15:]
GATE = "--fail-on-regression"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inspect_log(folder, values, task="quiz", model="org/m", more=lambda sample: {}, **spec):
    header, samples = logs.inspect_parts(values, model)
    header["eval"] |= {"task": task, **spec}
    samples = [sample | more(sample) for sample in samples]
    return logs.dump(Path(folder, f"{task}-{model[-1]}.json"), header | {"samples": samples})


def using(tokens):
    def more(sample):
        usage = {"org/m": {"input_tokens": 10, "output_tokens": tokens, "total_cost": tokens / 1000}}
        score = sample["scores"]["match"]
        return {"model_usage": usage, "scores": {"match": score | {"answer": "A" if score["value"] else "B"}}}

    return more


def test_two_runs_of_one_model(cli):
    inspect_log("before", GOOD, more=using(100), model_generate_config={"temperature": 0})
    inspect_log("after", BAD, more=using(150), model_generate_config={"temperature": 1, "top_p": 0.9})
    found = cli("compare", "before", "after", "--json", "--flips", "flips.csv", "--detect", "0.01").json
    assert (found["overall"][0]["verdict"], found["overall"][0]["difference"], found["regressed"]) == (
        "worse",
        -0.25,
        True,
    )
    assert [list(row.values())[2:] for row in found["setups"]] == [
        ["generation.temperature", "0", "1"],
        ["generation.top_p", None, "0.9"],
    ]
    usage = {row["quantity"]: (row["value_a"], row["value_b"]) for row in found["usage"]}
    assert usage == {"cost": pytest.approx((6, 9)), "input_tokens": (600, 600), "output_tokens": (6000, 9000)}
    flips = pd.read_csv("flips.csv")
    assert len(flips) == 15 and flips.loc[0, ["text", "answer_a", "answer_b"]].tolist() == ["Question 0?", "A", "B"]
    assert found["plans"][1]["plan"] == "more items" and not cli.lake.exists()

    failed = cli("compare", "before", "after", GATE)
    assert failed.status == 1 and failed.out.startswith(
        "Worse: after against before\nThe candidate is 25.0 points behind"
    )
    assert all(text in failed.out for text in ("Question 0?", "generation.temperature", "+50%"))
    assert cli("compare", "after", "before", GATE).status == 0
    assert itemlake.compare_runs("before", "after").regressed


def test_it_loads_no_cluster_and_no_torch():
    inspect_log("before", GOOD)
    inspect_log("after", BAD)
    finished, modules = loaded_by(
        "from itemlake.cli import main; main(['compare', 'before', 'after', '--detect', '1%'])"
    )
    assert "Worse" in finished.stdout and not modules & (HEAVY | {"deltalake", "duckdb", "scipy.stats", "matplotlib"})


def test_a_side_that_another_process_refuses_gives_its_message():
    inspect_log("before", GOOD)
    Path("after.csv").write_text("item,grade\n1,1\n")
    finished, _ = loaded_by("from itemlake.cli import main; main(['compare', 'before', 'after.csv'])")
    assert finished.returncode == 2 and "no score column" in finished.stderr and "Traceback" not in finished.stderr


def verdicts(cli, *arguments):
    return {row["benchmark"]: row["verdict"] for row in cli("compare", *arguments, "--json").json["benchmarks"]}


def test_a_crash_fails_the_gate_and_a_declared_subset_does_not(cli):
    limited = {"config": {"limit": 30}, "dataset": {"sample_ids": list(range(30))}}
    inspect_log("before", GOOD)
    inspect_log("crashed", GOOD[:30])
    inspect_log("limited", GOOD[:30], **limited)
    inspect_log("both", GOOD[:20], **limited)
    crashed = cli("compare", "before", "crashed", GATE)
    assert crashed.status == 1 and crashed.out.startswith("Incomplete") and "lacks 30 of 60 items" in crashed.out
    assert cli("compare", "before", "crashed", GATE, "--allow-missing", "50%").status == 0
    assert "as a declared subset" in cli("compare", "before", "limited").out
    assert [verdicts(cli, "before", name)["quiz"] for name in ("limited", "both")] == ["open", "incomplete"]
    assert "lacks 10 of 30 items" in cli("compare", "before", "both").out

    logs.lm_eval(Path("whole"), GOOD)
    logs.lm_eval_run(Path("part"), GOOD[:30], **{"n-samples": {"quiz": {"original": 60, "effective": 30}}})
    assert verdicts(cli, "whole", "part") == {"quiz": "open"}


def test_errors_are_missing_unless_counted_as_wrong(cli):
    inspect_log("before", GOOD)
    inspect_log(
        "after", GOOD, more=lambda sample: {"error": {"message": "Fell."}, "scores": None} if sample["id"] < 9 else {}
    )
    shown = cli("compare", "before", "after").out
    assert "--errors wrong" in shown and "errored 60 0 9" in " ".join(shown.split())
    assert verdicts(cli, "before", "after", "--errors", "wrong") == {"quiz": "worse"}


def test_a_missing_benchmark_fails_only_between_paths_and_the_lake_knows_declared_subsets(cli):
    for task in ("quiz", "exam"):
        inspect_log("before", GOOD, task)
    inspect_log("after", GOOD[:30], model="org/n", config={"limit": 30})
    assert verdicts(cli, "before", "after") == {"exam": "incomplete", "quiz": "open"}
    assert cli("compare", "before", "after", GATE, "--benchmark", "quiz").status == 0
    assert verdicts(cli, "org/m", "org/n", "--from", ".") == {"quiz": "open"}
    cli("ingest", "before", "after")
    assert verdicts(cli, "org/m", "org/n") == verdicts(cli, "org/m", "after") == {"quiz": "open"}
    assert cli("compare", "org/n", "org/m", "--json").json["flips"] == []


def test_tables_need_not_name_their_model_and_a_folder_may_hold_several_candidates(cli, write):
    write("before.csv", "Item;Score\n" + "".join(f"{item};{score}\n" for item, score in enumerate(GOOD)))
    rows = [
        f"{model},{item},{score}\n" for model, scores in (("x", BAD), ("y", GOOD)) for item, score in enumerate(scores)
    ]
    write("new/r.csv", "model,item,score\n" + "".join(rows))
    overall = cli("compare", "before.csv", "new", "--json").json["overall"]
    assert [(row["candidate"], row["verdict"]) for row in overall] == [("new (x)", "worse"), ("new (y)", "open")]
    assert cli("compare", "before.csv", "new").out.startswith("2 candidates against before.csv")
    assert verdicts(cli, "new", "before.csv", "--model", "x") == {"default": "better"}


def test_a_changed_question_is_remarked_on(cli):
    inspect_log("before", GOOD)
    inspect_log("after", GOOD, more=lambda sample: {"input": "Another?"} if sample["id"] < 3 else {})
    assert "3 items have another text or key" in cli("compare", "before", "after").err


HOSTILE = "=1+1 <script>x</script> | [a](http://b.c) @someone #12 `*_$ \x1b[31m 数学 " * 6


def hostile_logs():
    def more(sample):
        return {
            "id": f"{HOSTILE}{sample['id']}",
            "input": f"{HOSTILE}\n# Title",
            "metadata": {"subtask": f"{HOSTILE}{sample['id'] // 15}"},
        }

    for folder, values in (("before", GOOD), ("after", BAD)):
        header, samples = logs.inspect_parts(values, f"{HOSTILE}{folder}")
        header["eval"]["task"] = HOSTILE.strip()
        logs.dump(Path(folder, "log.json"), header | {"samples": [sample | more(sample) for sample in samples]})


def test_users_text_stays_text_in_markdown_and_in_the_file_of_flips(cli):
    hostile_logs()
    page = cli("compare", "before", "after", "--format", "markdown", "--flips", "flips.csv").out
    html = MarkdownIt("gfm-like", {"linkify": False}).render(page)
    assert page.startswith("### Worse") and html.count("<table>") == 4 and "&lt;script&gt;" in html
    assert not any(
        text in html for text in ("<script", "<a ", "<h1", "<code", "<em", "@someone", "#12", "http://", "\x1b")
    )
    assert pd.read_csv("flips.csv")["text"].str.startswith("'=").all()


@pytest.mark.parametrize("columns", [50, 80])
def test_the_answer_fits_the_terminal(cli, monkeypatch, columns):
    hostile_logs()
    monkeypatch.setenv("COLUMNS", str(columns))
    shown = cli("compare", "before", "after", "--detect", "0.01").out
    assert max(map(cell_len, shown.splitlines())) <= columns and "\x1b" not in shown and "−25.0" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["before", "aftr"], "aftr is no file or folder"),
        (["before", "before"], "two different"),
        (["before"], "two different"),
        ([".", "before"], "--from PATH"),
        (["org/m", "x", "--from", "."], "They have: org/m, org/n"),
        (["before", "after", "--benchmark", "exam"], "The baseline has quiz by match"),
        (["before", "after", "--metric", "f1"], "It has quiz by match"),
        (["before", "after", "--allow-missing", "5"], "10%"),
        (["before", "after", "--detect", "0"], "0.01 for one point"),
        (["before", "after", "--weight", "quiz=much"], "mmlu=2"),
        (["before", "after", "--cluster", "passage"], "no passage column"),
        (["before", "after", "--flips", "no/such/folder.csv"], "Cannot write"),
    ],
)
def test_bad_usage(cli, arguments, message):
    inspect_log("before", GOOD)
    inspect_log("after", GOOD, model="org/n")
    refused = cli("compare", *arguments)
    assert refused.status == 2 and message in refused.err, refused.err


def test_real_runs_with_costs(cli, real_data):
    runs = pd.read_parquet(real_data / "openhands-costs/responses.parquet")
    for name in ("GPT-5.5", "GPT-5.4"):
        runs[runs["model"] == name].to_csv(f"{name}.csv", index=False)
    found = cli("compare", "GPT-5.5.csv", "GPT-5.4.csv", "--json").json
    means = runs.groupby(["model", "benchmark"], observed=True)["score"].mean().groupby("model", observed=True).mean()
    assert found["overall"][0]["difference"] == pytest.approx(means["GPT-5.4"] - means["GPT-5.5"])
    assert [row["verdict"] for row in found["benchmarks"]] == ["open", "open", "worse"]
