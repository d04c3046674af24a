"""The Great Expectations gate, which is the same for both engines. Its suites derive from `schemas/`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from itemlake.errors import BadInput, ItemlakeError
from itemlake.lake.ingest.batch import Batch
from itemlake.offline import turn_telemetry_off
from itemlake.sources.checks.screening import too_many_bad
from itemlake.tables import Table

turn_telemetry_off()

import great_expectations as gx  # noqa: E402
from great_expectations import expectations as expect  # noqa: E402
from great_expectations.data_context.types.base import ProgressBarsConfig  # noqa: E402

# Spark's or pandas'.
DataFrame: TypeAlias = Any


@dataclass(frozen=True)
class Check:
    """One expectation's outcome."""

    suite: str
    expectation: str
    # As Great Expectations names them. One is `column`.
    arguments: Mapping[str, Any]
    success: bool

    def as_json(self) -> Mapping[str, Any]:
        return {"suite": self.suite, "expectation": self.expectation, **self.arguments, "success": self.success}


def pass_gate(batch: Batch, max_bad: float) -> list[Check]:
    """The checks that the batch passed. One that fails refuses it."""
    few_bad = judge_batch(batch.records, max_bad)
    if not few_bad.success:
        raise too_many_bad(batch.counts.quarantined, batch.counts.read, max_bad, batch.first_causes())
    rules = judge_accepted(batch.accepted, batch.kind.table)
    require_rules_kept(rules, batch.kind.table)
    return [few_bad, *rules]


def require_rules_kept(rules: list[Check], table: Table) -> None:
    broken = [f"{rule.expectation} on {rule.arguments['column']}" for rule in rules if not rule.success]
    if broken:
        raise BadInput(f"The batch breaks the rules of `{table.name}`: {', '.join(broken)}. Nothing was written.")


def judge_batch(records: DataFrame, max_bad: float) -> Check:
    """Whether few enough of all the records read have a reason against them."""
    # Without the margin, exactly 5% bad can fail by rounding.
    mostly = max(0.0, 1 - max_bad - 1e-12)
    (check,) = _validate("batch", records, [expect.ExpectColumnValuesToBeNull(column="reason", mostly=mostly)])
    return check


def judge_accepted(rows: DataFrame, table: Table) -> list[Check]:
    """Whether every row about to be written obeys the table's rules, whatever its reader claimed."""
    suite = []
    if "scaled_score" in rows.columns:
        suite.append(expect.ExpectColumnValuesToBeBetween(column="scaled_score", min_value=0, max_value=1))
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


def _validate(name: str, frame: DataFrame, expectations: list[Any]) -> list[Check]:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    sources = context.data_sources
    source = sources.add_pandas(name) if isinstance(frame, pd.DataFrame) else sources.add_spark(name, persist=False)
    asset = source.add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe(name).get_batch({"dataframe": frame})
    outcome = batch.validate(gx.ExpectationSuite(name, expectations), result_format="BOOLEAN_ONLY")
    checks = []
    for result in outcome.results:
        # An expectation that crashed looks like one that failed.
        for failure in (result.exception_info, *result.exception_info.values()):
            if isinstance(failure, dict) and failure.get("raised_exception"):
                raise ItemlakeError(f"Great Expectations could not run: {failure['exception_message']}")
        config = result.expectation_config
        arguments = {key: value for key, value in config.kwargs.items() if key not in ("batch_id", "result_format")}
        checks.append(Check(name, config.type, arguments, bool(result.success)))
    return checks
