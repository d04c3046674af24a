import numpy as np
import pandas as pd
import pytest

from itemlake import BadInput
from itemlake.measure.core.tidy import coded, crossed, representatives, varies

# Long columns take shortcuts: one for labels that stand in runs, and one for those that do not.
LAYOUTS = ["short", "runs", "shuffled"]


def column(values, layout, dtype=object):
    """Each value many times, and each text in an object of its own."""
    repeats = 3 if layout == "short" else 60_000 // len(values)
    rows = [value.encode().decode() if isinstance(value, str) else value for value in values for _ in range(repeats)]
    labels = pd.Series(rows, dtype=dtype, name="model")
    return labels if layout == "runs" else labels.sample(frac=1, random_state=0)


def check_codes(labels, expected_names):
    codes, names = coded(labels)
    assert names.tolist() == expected_names and codes.dtype == np.int64
    assert names[codes].tolist() == [str(label) for label in labels]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_equal_texts_in_different_objects_share_a_code(layout):
    labels = column(["llama", "gpt", "Ωmega", "claude"], layout)
    assert len({id(label) for label in labels}) == len(labels)
    check_codes(labels, ["claude", "gpt", "llama", "Ωmega"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_label_is_its_text_whatever_its_type(layout):
    check_codes(column([7, "7", 10, "ten", 2.5], layout), ["10", "2.5", "7", "ten"])
    check_codes(column([10, 9], layout, dtype="int32"), ["10", "9"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_categoricals_lose_their_order_and_their_unused_categories(layout):
    kind = pd.CategoricalDtype(["zz", "unused", "aa"], ordered=True)
    check_codes(column(["zz", "aa"], layout, dtype=kind), ["aa", "zz"])
    assert not varies(column(["zz"], layout, dtype=kind))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_label_on_a_single_row_is_found(layout):
    labels = column(["common", "usual"], layout)
    labels.iloc[1] = "rare"
    check_codes(labels, ["common", "rare", "usual"])
    constant = column(["common"], layout)
    assert not varies(constant)
    constant.iloc[1] = "rare"
    assert varies(constant)


def test_a_long_column_of_distinct_labels():
    names = [f"{number:05}" for number in range(50_000)]
    check_codes(pd.Series(names[::-1]), names)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("row", [0, 1, -1])
def test_a_missing_label_is_refused_and_is_no_second_value(layout, missing, row):
    labels = column(["aa", "bb"], layout)
    labels.iloc[row] = missing
    with pytest.raises(BadInput, match="Some rows have no model"):
        coded(labels)
    assert not varies(labels.where(labels.isna(), "aa"))


@pytest.mark.parametrize("spread", [1, 10**9])
def test_combinations_are_numbered_in_their_order(spread):
    outer = np.array([2, 0, 2, 0, 2]) * spread
    inner = np.array([1, 3, 0, 3, 1]) * spread
    codes = crossed(outer, inner)
    assert codes.tolist() == [2, 0, 1, 0, 2] and crossed(inner).tolist() == [1, 2, 0, 2, 1]
    assert codes[representatives(codes)].tolist() == [0, 1, 2]
