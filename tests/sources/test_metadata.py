from datetime import date

import pytest

from itemlake import BadInput
from itemlake.sources.discovery import metadata_file
from itemlake.sources.metadata import read_metadata
from itemlake.sources.options import ReadOptions


def models(write, text, **options):
    options = ReadOptions(**options)
    return read_metadata(metadata_file(write("models.csv", text), "models", options), "models", options)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25",
        "2024/03/25",
        "25/03/2024",
        "3/25/24",
        "25.03.2024",
        "25 Mar 2024",
        "March 25, 2024",
        "20240325",
        "2024-03-25T10:00:00Z",
    ],
)
def test_date_spellings(write, spelling):
    assert models(write, f"Model;Release Date\nm;{spelling}\n")["released"][0] == date(2024, 3, 25)


def test_day_and_month_are_settled_by_the_column_or_a_flag_and_never_guessed(write):
    unclear = "model,released\na,01/02/2024\n"
    with pytest.raises(BadInput, match=r"line 2.*--day-first"):
        models(write, unclear)
    assert models(write, unclear, day_first=False)["released"][0] == date(2024, 1, 2)
    assert models(write, unclear + "b,13/02/2024\n")["released"][0] == date(2024, 2, 1)
    with pytest.raises(BadInput, match="line 3"):
        models(write, unclear + "b,02/13/2024\n", day_first=True)


def test_further_columns_stay_text_and_repeats_merge(write):
    frame = models(write, "model,Team Code,parameters\n007,01,\n007,,7.5\n")
    assert frame.to_dict("records") == [{"model": "007", "team_code": "01", "parameters": 7.5}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model,family\nm,a\nm,b\n", "lines 2 and 3: model 'm' has two values of family"),
        ("model,released\nm,2024\n", "a year and a month"),
        ("model,parameters\nm,big\n", "line 2: parameters 'big' is not a number"),
        ("model,family\n,a\n", "line 2: model is empty"),
        ("name,family\nm,a\n", "no model column"),
        ("", "is empty"),
    ],
)
def test_bad_metadata_names_its_cause(write, text, message):
    with pytest.raises(BadInput, match=message):
        models(write, text)
