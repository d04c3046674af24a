import gzip
import json
import sys
import warnings
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import itemlake
from itemlake import BadInput
from itemlake.sources import limits
from itemlake.sources.formats import formats
from tests.sources import logs

every_format = pytest.mark.parametrize("writer", logs.WRITERS, ids=lambda writer: writer.__name__)


def outcomes(frame):
    if "winner" in frame:
        return set(frame["model_b"]), [int(winner == "b") for winner in frame["winner"]]
    return set(frame["model"]), frame["score"].tolist()


@every_format
@settings(max_examples=6)
@given(st.lists(st.sampled_from([0, 1]), min_size=1, max_size=10), st.sampled_from(["007", "NA", "é/数 <b>'", "1e3"]))
def test_scores_and_names_survive(tmp_path_factory, writer, scores, model):
    folder = tmp_path_factory.mktemp("log")
    writer(folder, scores, model)
    frame = itemlake.read(folder)
    assert outcomes(frame) == ({model}, scores) and frame["item"].is_unique


@every_format
@settings(max_examples=8)
@given(st.floats(0, 1), st.sampled_from([None, b"\0", b"[", b'"', b"null", b"\xff"]))
def test_damage_gives_a_message_and_spares_the_other_files(tmp_path_factory, writer, share, splice):
    folder = tmp_path_factory.mktemp("log")
    path = writer(folder, [1, 0, 1])
    whole = path.read_bytes()
    cut = int(share * len(whole))
    path.write_bytes(whole[:cut] + (splice + whole[cut + len(splice) :] if splice else b""))
    (folder / "sound.csv").write_text("benchmark,model,item,score\nsound,m,i,1\n")
    with warnings.catch_warnings(action="ignore"):
        assert "sound" in set(itemlake.read(folder, max_bad=1)["benchmark"])
        with suppress(BadInput):
            itemlake.read(path)


@pytest.mark.parametrize("writer", [logs.lm_eval, logs.helm, logs.inspect_json, logs.py_irt, logs.alpaca_eval])
def test_gzip(tmp_path, writer):
    writer(tmp_path, [1, 0])
    for path in list(tmp_path.iterdir()):
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert outcomes(itemlake.read(tmp_path)) == ({"org/m"}, [1, 0])


def test_lm_eval_keeps_the_choice_the_key_and_the_text(tmp_path):
    frame = itemlake.read(logs.lm_eval(tmp_path, [1, 0]))
    assert frame["answer"].tolist() == ["0", "1"] and set(frame["key"]) == {"0"}
    assert (
        frame["text"][1] == "Question 1?\n- yes\n- no"
        and "1 of 1 harness aggregates match ours." in frame.attrs["notes"]
    )


def test_old_lm_eval_arrays_and_unlabelled_filters(tmp_path):
    filters = {"quiz": {"filter_list": [{"name": "strict"}, {"name": "loose"}]}}
    results = {"results": {"quiz": {"acc,strict": 0, "acc,loose": 0.5}}, "configs": filters}
    logs.dump(tmp_path / "results.json", results | {"config": {"model_args": "pretrained=org/m,revision=step9"}})
    rows = [logs.lm_eval_row(0, 0), logs.lm_eval_row(0, 1)]
    (tmp_path / "pretrained__org__m_quiz.jsonl").write_text(json.dumps(rows, indent=2))
    with pytest.warns(UserWarning, match="acc is 1 here and 0.5 there"):
        frame = itemlake.read(tmp_path)
    assert dict(zip(frame["condition"], frame["score"], strict=True)) == {"filter=strict": 0, "filter=loose": 1}
    assert set(frame["model"]) == {"org/m@step9"}


def test_a_second_run_becomes_a_trial_and_a_changed_item_is_reported(tmp_path):
    logs.lm_eval(tmp_path, [1, 0])
    later = logs.lm_eval(tmp_path, [0, 0], time="2026-02-02T00-00-00")
    later.write_text(later.read_text().replace("Question 1", "Another"))
    with pytest.warns(UserWarning, match="different content(?s:.*)quiz/1 of quiz"):
        frame = itemlake.read(tmp_path)
    assert frame.groupby("trial")["score"].mean().tolist() == [0.5, 0]


def test_inspect_letters_and_unknown_words(tmp_path):
    with pytest.warns(UserWarning, match="'maybe' is not a number"):
        frame = itemlake.read(logs.inspect_zstd(tmp_path, ["C", "P", "N", float("nan"), "maybe"]), max_bad=0.5)
    assert frame["score"].tolist() == [1, 0.5, 0]


def test_helm_perturbations_are_conditions_and_train_trials_are_trials(tmp_path):
    typos = {"name": "typos", "robustness": True, "fairness": False, "computed_on": "perturbed"}
    entries = [
        logs.helm_entry(0, 1),
        logs.helm_entry(0, 0, perturbation=typos),
        logs.helm_entry(0, 0, train_trial_index=1),
    ]
    frame = itemlake.read(logs.dump(logs.helm(tmp_path, [1]), entries))
    assert frame[["item", "condition", "trial", "score"]].values.tolist() == [
        ["maps/id0", "default", "1", 1],
        ["maps/id0", "perturbation=typos", "1", 0],
        ["maps/id0", "default", "2", 0],
    ]


def test_lighteval_cells_are_never_run(tmp_path):
    path = logs.lighteval(tmp_path, [1])
    logs.parquet(path, [{"example": "Q", "metrics": f"open({str(tmp_path / 'made')!r}, 'w')"}])
    with pytest.raises(BadInput, match="not a plain literal"):
        itemlake.read(path)
    assert not (tmp_path / "made").exists()


def test_openeval_tables_join_on_the_whole_item_id(tmp_path):
    logs.openeval_tables(tmp_path, [0] * 10 + [1])
    (row,) = itemlake.read(tmp_path).query("score == 1").itertuples()
    assert (row.benchmark, row.text, row.subtask, row.judge) == ("Quiz", "Question 10?", "maps", "judge-1")


def test_alpaca_eval_draws_and_gaps(tmp_path):
    path = logs.alpaca_eval(tmp_path, [-1, 0.75, 0.125])
    path.write_text(path.read_text().replace("1.125", "null"))
    assert itemlake.read(path)[["winner", "share_b"]].values.tolist() == [["tie", 0.5], ["b", 0.75]]


def test_an_unknown_winner_is_no_tie(write):
    with pytest.raises(BadInput, match="winner 'c' is not a, b, tie"):
        itemlake.read(write("votes.csv", "model_a,model_b,winner\nx,y,c\n"))


def test_limits(tmp_path, write, monkeypatch):
    deep = write("deep.jsonl", '{"subject_id": "m", "responses": {}}\n{"a":' + "[" * 300 + "]" * 300 + "}")
    with pytest.raises(BadInput, match="recursion limit"):
        itemlake.read(deep)
    monkeypatch.setattr(limits, "_ALWAYS_EXPANDS_TO", 2**20)
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(b"model,item,score\n" + b"\n" * 2**22))
    with zipfile.ZipFile(tmp_path / "big.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", " " * 2**22)
    for name in ("big.csv.gz", "big.eval"):
        with pytest.raises(BadInput, match=f"{name} expands past the limit"):
            itemlake.read(tmp_path / name)


PLUGIN = """
from itemlake.sources import Format
from itemlake.sources import Response

def read(source):
    for line, text in enumerate(source.path.read_text().splitlines(), start=1):
        item, verdict = text.split()
        yield Response(line, "smoke", item, source.path.stem, verdict == "pass")

FORMAT = Format("verdicts", lambda peek: peek.suffix == ".verdicts", read)
"""


def test_another_package_can_add_a_format(write, tmp_path, monkeypatch):
    write("site/verdicts.py", PLUGIN)
    write("site/verdicts-1.dist-info/METADATA", "Name: verdicts\nVersion: 1\n")
    write("site/verdicts-1.dist-info/entry_points.txt", "[itemlake.formats]\nverdicts = verdicts:FORMAT\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    formats.cache_clear()
    try:
        assert outcomes(itemlake.read(write("m.verdicts", "a pass\nb fail\n"))) == ({"m"}, [1, 0])
    finally:
        formats.cache_clear()
        sys.modules.pop("verdicts", None)
