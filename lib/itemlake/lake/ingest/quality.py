"""The Great Expectations gate. Its suites derive from `schemas/`."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame

from itemlake.errors import ItemlakeError
from itemlake.offline import turn_telemetry_off
from itemlake.tables import Table

turn_telemetry_off()

import great_expectations as gx  # noqa: E402
from great_expectations import expectations as expect  # noqa: E402
from great_expectations.data_context.types.base import ProgressBarsConfig  # noqa: E402


@dataclass(frozen=True)
class Verdict:
    passed: bool
    results: list[dict[str, Any]]


def judge_batch(records: DataFrame, max_bad: float) -> Verdict:
    """Whether few enough of all the records read have a reason against them."""
    # Without the margin, exactly 5% bad can fail by rounding.
    mostly = max(0.0, 1 - max_bad - 1e-12)
    return _validate("batch", records, [expect.ExpectColumnValuesToBeNull(column="reason", mostly=mostly)])


def judge_accepted(rows: DataFrame, table: Table) -> Verdict:
    """Whether every row about to be written obeys the table's rules, whatever its reader claimed."""
    suite = [expect.ExpectColumnValuesToBeBetween(column="scaled_score", min_value=0, max_value=1)]
    for column in table.columns.values():
        if column.required or column.name in table.key:
            suite.append(expect.ExpectColumnValuesToNotBeNull(column=column.name))
        if column.minimum is not None:
            suite.append(expect.ExpectColumnValuesToBeBetween(column=column.name, min_value=column.minimum))
        if column.choices:
            suite.append(expect.ExpectColumnValuesToBeInSet(column=column.name, value_set=list(column.choices)))
        if column.reserved:
            suite.append(expect.ExpectColumnValuesToNotBeInSet(column=column.name, value_set=list(column.reserved)))
    return _validate(table.name, rows, suite)


def _validate(name: str, frame: DataFrame, expectations: list[Any]) -> Verdict:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_spark(name, persist=False).add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe(name).get_batch({"dataframe": frame})
    outcome = batch.validate(gx.ExpectationSuite(name, expectations), result_format="BOOLEAN_ONLY")
    results = []
    for result in outcome.results:
        # An expectation that crashed looks like one that failed.
        for failure in (result.exception_info, *result.exception_info.values()):
            if isinstance(failure, dict) and failure.get("raised_exception"):
                raise ItemlakeError(f"Great Expectations could not run: {failure['exception_message']}")
        config = result.expectation_config
        arguments = {key: value for key, value in config.kwargs.items() if key not in ("batch_id", "result_format")}
        results.append({"suite": name, "expectation": config.type, **arguments, "success": bool(result.success)})
    return Verdict(bool(outcome.success), results)
