"""A changed method must refit."""

from dataclasses import replace

import pytest

from itemlake.analyses import ANALYSES
from itemlake.analyses.base import Output
from itemlake.tables import tables
from tests.promises import pins
from tests.promises.pinned_cases import CASES


@pytest.mark.parametrize(("name", "case"), [(name, case) for name in CASES for case in CASES[name]])
def test_the_output_is_that_of_its_version(name, case):
    pin = pins.pin_of(name)
    assert pin["version"] == ANALYSES[name].version and case in pin["cases"], "Record it with `make pins`."
    output = pins.output_of(ANALYSES[name], CASES[name][case])
    for table, rows in output.tables.items():
        assert not rows.reindex(columns=tables()[table].key).duplicated().any(), f"The key of {table} names two rows."
    found = pins.signature(output)
    advice = f"Stored fits would go stale. Raise the version in analyses/{name}.py, then run `make pins`."
    assert pins.changes(pin["cases"][case], found) == [], advice


@pytest.mark.parametrize("name", ANALYSES)
def test_every_table_of_every_analysis_is_pinned(name):
    summaries = [item for case in pins.pin_of(name)["cases"].values() for item in case.items()]
    filled = {column.partition(".")[0] for column, summary in summaries if not summary.startswith("0 ")}
    declared = {table.name for table in tables().values() if table.analysis == name}
    assert declared - filled <= {ANALYSES[name].model_table}


def test_a_change_of_one_percent_is_recorded_only_under_a_new_version(tmp_path, monkeypatch):
    monkeypatch.setattr(pins, "FOLDER", tmp_path)
    analysis = ANALYSES["preferences"]

    def with_wider_errors(inputs, settings):
        output = analysis.fit(inputs, settings)
        ratings = output.tables["ratings"]
        return Output({**output.tables, "ratings": ratings.assign(se=1.01 * ratings["se"])}, output.diagnostics)

    changed = replace(analysis, fit=with_wider_errors)
    assert pins.record(analysis) == []
    assert [change.partition(":")[0] for change in pins.record(changed)] == [
        "plain, ratings.se",
        "controlled, ratings.se",
    ]
    assert pins.record(replace(changed, version=analysis.version + 1)) == []
    assert pins.pin_of("preferences")["version"] == analysis.version + 1
