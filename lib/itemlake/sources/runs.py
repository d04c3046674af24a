"""Which run each response belongs to, and how runs that repeat one another are numbered."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import pandas as pd

from itemlake.provenance import UNNAMED
from itemlake.sources.digests import digest
from itemlake.sources.fact_kinds import RunFact
from itemlake.sources.records import Run, Setup

_CODE_LENGTH = 16


class Origin(NamedTuple):
    """What sets apart the runs within one file."""

    benchmark: str | None
    model: str | None
    condition: str | None
    setup: Setup | None


def run_codes(run: Run, origins: Iterable[tuple[Any, ...]]) -> tuple[list[str], list[RunFact]]:
    """From each row's `Origin`: its run as a short code, and what each code stands for."""
    origins = list(origins)
    facts = {origin: _fact(run, Origin(*origin)) for origin in dict.fromkeys(origins)}
    codes = {origin: fact.code for origin, fact in facts.items()}
    return [codes[origin] for origin in origins], list(facts.values())


def _fact(run: Run, origin: Origin) -> RunFact:
    first_code = digest([origin.benchmark, origin.model, origin.condition, run.task, run.identifier], _CODE_LENGTH)
    return RunFact(
        code=digest([first_code, origin.setup.name], _CODE_LENGTH) if origin.setup else first_code,
        first_code=first_code,
        benchmark=origin.benchmark,
        model=origin.model,
        condition=origin.condition or UNNAMED,
        task=run.task,
        run=run.identifier,
        setup=origin.setup.name if origin.setup else UNNAMED,
        settings=origin.setup.settings if origin.setup else None,
        time=_since_1970(run.time),
        item_limit=run.item_limit if type(run.item_limit) is int else None,
    )


def _since_1970(time: str | float | None) -> float | None:
    """A time that cannot be read is no time. One without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time or 0, UTC)
    except (ValueError, TypeError, OverflowError, OSError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() or None


@dataclass(frozen=True)
class Numbering:
    # Rows for `harness_runs`.
    new_runs: list[Mapping[str, Any]]
    # What turns trial `1` into `run2:1`, by code, for the runs of the batch that repeat another.
    trial_prefixes: dict[str, str]


def numbered(runs: Sequence[tuple[str, RunFact]], known: pd.DataFrame) -> Numbering:
    """Numbers a batch's runs, each after its file, on from those in the lake's `harness_runs`.

    A run that the first release recorded keeps its number. Its setup is unknown, so no other run may take that number.
    """
    numbers = dict(zip(known["code"], known["number"], strict=True))
    without_setup = set(known["code"][known["setup"].isna()])
    last_numbers: dict[tuple[Any, ...], int] = defaultdict(int)
    for row in known.itertuples():
        series = (row.benchmark, row.model, row.condition, row.task, row.setup)
        last_numbers[series] = max(last_numbers[series], row.number)

    new_runs: list[Mapping[str, Any]] = []
    for file, run in runs:
        if run.code in numbers:
            continue
        task = (run.benchmark, run.model, run.condition, run.task)
        if run.first_code in without_setup:
            numbers[run.code] = numbers[run.first_code]
        else:
            numbers[run.code] = 1 + max(last_numbers[*task, run.setup], last_numbers[*task, None])
            last_numbers[*task, run.setup] = numbers[run.code]
        new_runs.append(_row(file, run, numbers[run.code]))
    return Numbering(new_runs, {run.code: f"run{numbers[run.code]}:" for _, run in runs if numbers[run.code] > 1})


def _row(file: str, run: RunFact, number: int) -> Mapping[str, Any]:
    time = None if run.time is None else datetime.fromtimestamp(run.time, UTC)
    row = vars(run) | {"file": file, "number": number, "time": time}
    del row["first_code"]
    return row
