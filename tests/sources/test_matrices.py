import pandas as pd
import pytest
from deltalake import write_deltalake

import itemlake
from itemlake import BadInput

CELLS = {("m1", "q1", 1.0), ("m1", "q2", 0.0), ("m2", "q1", 0.5)}


def cells(path, **options):
    return set(itemlake.read(path, **options)[["model", "item", "score"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        "model,q1,q2\nm1,1,0\nm2,0.5,\n",
        "Question ID;m1;m2\nq1;TRUE;0,5\n\nq2;no;\n",
        "March results\n,userid,q1,q2\n0,m1,1,0\n1,m2,50%,NA\n",
        "model,q1,q2,Average,remarks\nm1,1,0,0.5,rerun\nm2,0.5,,0.5,\nMean,0.75,0,0.5,\n",
        "item,m1,m1_response,m2\nq1,1,Paris,0.5\nq2,0,Rome,\n",
    ],
)
def test_a_label_says_which_way_a_matrix_lies(write, text):
    assert cells(write("quiz.csv", text)) == CELLS


def test_an_unlabelled_matrix_asks(write):
    path = write("quiz.csv", ",q1,q2\nm1,1,0\nm2,0.5,\n")
    with pytest.raises(BadInput, match="--models-in"):
        cells(path)
    assert cells(path, models_in="rows") == CELLS
    assert cells(path, models_in="columns") == {(item, model, score) for model, item, score in CELLS}


def test_a_matrix_without_a_header_keeps_its_first_row(write):
    assert len(cells(write("quiz.csv", "1.0,0.0,1.0\n0.0,0.0,1.0\n"), models_in="rows")) == 6


def test_a_repeated_prompt_is_another_item(write):
    frame = itemlake.read(write("quiz.csv", "prompt,m1,m2\nWhy?,1,0\nWhy?,0,0\n"))
    assert frame["item"].nunique() == 2 and set(frame["text"]) == {"Why?"}


def test_each_sheet_of_a_workbook_is_a_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        matrix = pd.DataFrame({"Model": ["m1", "m2"], "q1": [1, 0.5], "q2": [False, None]})
        matrix.to_excel(book, sheet_name="maths", startrow=1, startcol=1, index=False)
        pd.DataFrame({"remark": ["run in March"]}).to_excel(book, sheet_name="notes")
    frame = itemlake.read(tmp_path / "book.xlsx")
    assert cells(tmp_path / "book.xlsx") == CELLS and set(frame["benchmark"]) == {"maths"}
    assert any("Skipped" in note for note in frame.attrs["notes"])


def test_a_delta_table_is_read_at_its_newest_version(tmp_path):
    for rows in ([("old", "q", 1.0)], sorted(CELLS)):
        write_deltalake(tmp_path / "in/t", pd.DataFrame(rows, columns=["model", "item", "score"]), mode="overwrite")
    assert cells(tmp_path / "in") == CELLS
