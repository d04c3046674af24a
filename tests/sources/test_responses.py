import csv
import io
import json

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import itemlake
from itemlake import BadInput
from itemlake.sources.files import File
from itemlake.sources.limits import MAX_ROW_BYTES
from itemlake.sources.options import ReadOptions
from itemlake.sources.parts import PartReader

CLEAN = "model,item,score\nm1,007,1\nm1,1e3,0.5\nNA,007,0\n"
EXPECTED = [("m1", "007", 1.0), ("m1", "1e3", 0.5), ("NA", "007", 0.0)]


def bad_rows(path):
    return pa.concat_tables(PartReader(ReadOptions()).read(File(path, "csv"))).to_pandas().dropna(subset="reason")


def triples(frame):
    return list(frame[["model", "item", "score"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        '\ufeff"model","item","score"' + CLEAN[16:],
        "Results, March\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\nNA", "\nmodel,item,score\nNA"),
        "Model Name,Question ID,Correct\nm1,007,TRUE\nm1,1e3,50%\nNA,007,no\n",
        ",model,item,score,\n0,m1,007,1,\n1,m1,1e3,0.5,\n2,NA,007,0,\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(write, text):
    assert triples(itemlake.read(write("r.csv", text))) == EXPECTED


def test_other_encodings(write):
    assert triples(itemlake.read(write("r.csv", CLEAN, "utf-16"))) == EXPECTED
    legacy = write("r.csv", CLEAN.replace("m1", "é"), "cp1252")
    with pytest.raises(BadInput, match="--encoding"):
        itemlake.read(legacy)
    assert itemlake.read(legacy, encoding="cp1252")["model"][0] == "é"


def test_folders_and_globs_mix_formats(write, tmp_path):
    write("in/a.csv", "model,item,score\nm1,007,1\n")
    write("in/deep/b.jsonl", '{"model": "m1", "item": 1e3, "score": 0.5}\n\n')
    write("in/notes.md", "not data")
    pd.DataFrame({"model": ["NA"], "item": ["007"], "score": [False]}).to_parquet(tmp_path / "in/z.parquet")
    assert triples(itemlake.read(tmp_path / "in")) == EXPECTED
    assert triples(itemlake.read(f"{tmp_path}/in/**/*.jsonl")) == EXPECTED[1:2]


def test_an_empty_score_is_missing_and_never_zero(write):
    assert triples(itemlake.read(write("r.csv", CLEAN + "m2,007,\nm2,1e3,NaN\nm3,007,N/A\n"))) == EXPECTED


def test_flags_name_columns_and_scale(write):
    path = write("r.csv", "q,score,pts\n1,x,85\n2,y,20%\n")
    frame = itemlake.read(path, model="m", benchmark="b", scale=(0, 100), columns={"item": "q", "score": "pts"})
    assert triples(frame) == [("m", "1", 85), ("m", "2", 20)]
    assert itemlake.Responses.from_frame(frame).model_means == pytest.approx([0.525])


def test_bad_records_know_their_lines(write):
    text = 'title\nmodel,item,score\nm,"two\nlines",1\n\nm,short\nm,a,7\n"x\ny",b,1,extra\n,c,1\nm,d,high\n'
    rows = bad_rows(write("r.csv", text))
    reasons = dict(zip(rows["line"], rows["reason"], strict=True))
    assert sorted(reasons) == [6, 7, 8, 10, 11]
    assert "2 fields" in reasons[6] and "'7' is outside" in reasons[7] and reasons[10] == "model is empty"
    assert json.loads(rows.set_index("line")["record"][11]) == {"model": "m", "item": "d", "score": "high"}


def test_lines_stay_right_across_blocks(write):
    row = f"m,{'i' * 100},1\n"
    count = 2 * MAX_ROW_BYTES // len(row)
    path = write("r.csv", "model,item,score\n" + ("short\n" + row * (count // 2)) * 3 + "m,x,9\nshort\n")
    rows = bad_rows(path)
    step = count // 2 + 1
    assert sorted(rows["line"]) == [2, 2 + step, 2 + 2 * step, 2 + 3 * step, 3 + 3 * step]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.csv", "", "is empty"),
        ("r.csv", "model,item,score\n", "is empty"),
        ("r.csv", "model,item,points\nm,i,1\n", r"no score column \(it has: model, item, points\)"),
        ("r.csv", "model,item,score,Score\nm,i,1,0\n", "more than one column"),
        ("r.csv", "model,item,score\nm,i,85\n", "line 2: score '85' is outside the scale 0 to 1"),
        ("r.csv", "model,item,score\nm,i,inf\n", "outside the scale"),
        ("r.csv", "model,item,score\nm,i,\n", "No record has a score"),
        ("r.csv", "model,item,score\nm,i,1\nm,i,0\n", "one of several"),
        ("r.csv", "model,item,score,attempts\nm,i,1,0\n", "attempts '0'"),
        ("r.csv", 'model,item,score\nm,"i,1\nm,j,1\nm,k,1\n', "line 2: a quote opens"),
        ("r.csv", 'model,item,score,answer\nm,i,1,"A\nm,j,1,B\nm,k,1,C\n', "line 2: a quote opens"),
        ("r.csv", "benchmark,model,item,score\n__HIVE_DEFAULT_PARTITION__,m,i,1\n", "reserved"),
        ("r.jsonl", "1\n2\n", "one object a line"),
        ("r.parquet", "PAR1 cut short", "Cannot read"),
        ("r.dat", CLEAN, "--format"),
    ],
)
def test_bad_input_names_its_cause(write, name, text, message):
    with pytest.raises(BadInput, match=message):
        itemlake.read(write(name, text))


def test_an_overlong_record_is_refused(write):
    with pytest.raises(BadInput, match="8 MiB"):
        itemlake.read(write("r.jsonl", "{" * (MAX_ROW_BYTES + 1)))


def test_a_comma_that_could_mean_thousands_is_not_guessed(write):
    with pytest.raises(BadInput, match="thousands"):
        itemlake.read(write("r.csv", "model;item;score\nm;i;1,250\n"), scale=(0, 2000))


def test_a_few_bad_records_are_left_out_with_a_warning(write):
    path = write("r.csv", "model,item,score\nm,bad,2\n" + "".join(f"m,{n},1\n" for n in range(19)))
    with pytest.warns(UserWarning, match="line 2"):
        assert len(itemlake.read(path)) == 19


names = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], include_characters="\n\t"), min_size=1).filter(
    str.strip
)


@given(st.dictionaries(st.tuples(names, names), st.floats(0, 1), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_identifiers_and_scores_survive_every_format(tmp_path_factory, cells, separator):
    rows = [(*key, score) for key, score in cells.items()]
    folder = tmp_path_factory.mktemp("round")
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("model", "item", "score"), *rows])
    (folder / "r.csv").write_bytes(text.getvalue().encode())
    frame = pd.DataFrame(rows, columns=["model", "item", "score"])
    (folder / "r.jsonl").write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    frame.to_parquet(folder / "r.parquet")
    for path in folder.iterdir():
        assert triples(itemlake.read(path)) == rows
