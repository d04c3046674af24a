"""From a log reader's records to a batch under our column names, with the facts that the log states."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from types import NoneType
from typing import Any, TypeAlias

import pyarrow as pa

from itemlake.errors import Unreadable
from itemlake.provenance import SCORED
from itemlake.sources.digests import digest
from itemlake.sources.fact_kinds import CheckFact, EstimateFact, Fact, ItemFact, NoteFact
from itemlake.sources.limits import LONGEST_ANSWER, LONGEST_TEXT
from itemlake.sources.logs.scales import scale_of
from itemlake.sources.options import MetricScale, ReadOptions
from itemlake.sources.raw import RawBatch
from itemlake.sources.reader import Source
from itemlake.sources.records import (
    Aggregate,
    Battle,
    Broken,
    Check,
    Estimate,
    Item,
    Metric,
    Note,
    Record,
    Response,
    Run,
)
from itemlake.sources.runs import run_codes

# By name, each with a text for every response or battle.
_Columns: TypeAlias = dict[str, Sequence[Any]]

_DEFAULT_METRIC = "score"
# Stands for the run of a format that has setups but names no runs, so that the setups' settings are recorded.
_NO_RUN = Run(task="", identifier="")
# Harnesses average in single precision, or round to four places.
_AGREEMENT = 1e-4
_NUMBERS = (int, float)


@dataclass(frozen=True)
class _Log:
    """All that a reader yielded, by type."""

    responses: list[Response]
    battles: list[Battle]
    items: list[Item]
    metrics: list[Metric]
    runs: list[Run]
    aggregates: list[Aggregate]
    checks: list[Check]
    estimates: list[Estimate]
    notes: list[Note]
    broken: list[Broken]

    @classmethod
    def of(cls, records: Iterable[Record]) -> "_Log":
        by_type: dict[type, list[Any]] = defaultdict(list)
        for record in records:
            by_type[type(record)].append(record)
        return cls(
            responses=by_type[Response],
            battles=by_type[Battle],
            items=by_type[Item],
            metrics=by_type[Metric],
            runs=by_type[Run],
            aggregates=by_type[Aggregate],
            checks=by_type[Check],
            estimates=by_type[Estimate],
            notes=by_type[Note],
            broken=by_type[Broken],
        )

    @property
    def rows(self) -> Sequence[Response] | Sequence[Battle]:
        return self.battles or self.responses


def log_batch(source: Source, records: Iterable[Record]) -> RawBatch:
    """A whole log is one batch."""
    log = _Log.of(records)
    if log.broken and not log.rows and not log.items:
        first = log.broken[0]
        raise Unreadable(f"{source.path}, line {first.line}: {first.reason}.")

    columns = _columns(log, source.options)
    facts: list[Fact] = [NoteFact(text) for text in dict.fromkeys(note.text for note in log.notes)]
    facts += _item_facts(log.items, source.options)
    facts += _readers_checks(log.checks, source.options)
    facts += _estimates(log.estimates, source.options)
    scales = {}
    if log.responses:
        scales = _scales(log.metrics, columns)
        facts += _checks(log, columns)
        setups = [response.setup for response in log.responses]
        if log.runs or any(setups):
            origins = zip(columns["benchmark"], columns["model"], columns["condition"], setups, strict=True)
            columns["run"], run_facts = run_codes(log.runs[0] if log.runs else _NO_RUN, origins)
            facts += run_facts

    return RawBatch(
        records=pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()}),
        lines=pa.array([row.line for row in log.rows], pa.int64()),
        broken=[record._replace(raw=record.raw[:LONGEST_TEXT]) for record in log.broken],
        scales=scales,
        facts=facts,
    )


def _text(value: Any, longest: int | None = None) -> str | None:
    if value is None:
        return None
    if isinstance(value, str):
        return value[:longest]
    # The same text as JSON's, several times sooner.
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return repr(value)
    return json.dumps(value, ensure_ascii=False, default=str)[:longest]


def _texts(values: Sequence[Any], longest: int | None) -> Sequence[str | None]:
    """Most columns are text or empty already."""
    if longest is None and set(map(type, values)) <= {str, NoneType}:
        return values
    return [_text(value, longest) for value in values]


def _columns(log: _Log, options: ReadOptions) -> _Columns:
    """The rows' fields as text, so that they go through the same checks as a table's."""
    fields = Battle._fields if log.battles else Response._fields
    flags = {"benchmark": options.benchmark, "model": options.model}
    columns: _Columns = {}
    for name, values in zip(fields, zip(*log.rows, strict=True), strict=False):
        if name in ("line", "pool"):
            continue
        if flags.get(name):
            columns[name] = [flags[name]] * len(values)
        elif name == "setup":
            columns[name] = [setup and setup.name for setup in values]
        elif name == "status":
            columns[name] = [status or SCORED for status in values]
        else:
            columns[name] = _texts(values, LONGEST_ANSWER if name == "answer" else None)
    return columns


def _item_facts(items: list[Item], options: ReadOptions) -> Iterator[ItemFact]:
    """Of an item that is described more than once, the last description."""
    by_id = {(item.benchmark, item.item): item for item in items}
    for item in by_id.values():
        content = [item.text, item.key] if item.content is None else item.content
        yield ItemFact(
            benchmark=options.benchmark or _text(item.benchmark),
            item=_text(item.item),
            subtask=_text(item.subtask) or None,
            text=_text(item.text, LONGEST_TEXT) or None,
            key=_text(item.key, LONGEST_ANSWER) or None,
            content_hash=None if content == [None, None] else digest(content),
            attributes={name: _text(value) for name, value in item.attributes.items()},
        )


def _scales(metrics: list[Metric], columns: _Columns) -> dict[tuple[str, str], MetricScale]:
    """Of each benchmark and metric that has responses: the metrics that the log describes first, in its order."""
    described = {metric.name: metric for metric in metrics}
    places = {name: place for place, name in enumerate(described)}

    pairs = zip(columns["benchmark"], columns["metric"], strict=True)
    used = dict.fromkeys((benchmark, metric or _DEFAULT_METRIC) for benchmark, metric in pairs)
    in_order = sorted(used, key=lambda pair: places.get(pair[1], len(places)))
    return {(benchmark, name): scale_of(described.get(name, Metric(name))) for benchmark, name in in_order}


def _readers_checks(checks: list[Check], options: ReadOptions) -> Iterator[CheckFact]:
    for check in checks:
        if _is_finite_number(check.theirs):
            agrees = _agree(check.ours, check.theirs)
            yield CheckFact(
                benchmark=options.benchmark or check.benchmark,
                model=options.model or check.model,
                metric=check.metric,
                condition=None,
                pool=_text(check.pool),
                theirs=check.theirs,
                ours=check.ours,
                n_items=check.n_items,
                agrees=agrees,
                caveat=None if agrees else check.caveat,
            )


def _estimates(estimates: list[Estimate], options: ReadOptions) -> Iterator[EstimateFact]:
    for estimate in estimates:
        if all(map(_is_finite_number, (estimate.estimate, estimate.low, estimate.high))):
            names = {"benchmark": options.benchmark or estimate.benchmark, "model": options.model or estimate.model}
            yield EstimateFact(estimate._asdict() | names | {"setup": estimate.setup.name})


def _checks(log: _Log, columns: _Columns) -> Iterator[CheckFact]:
    """Our own mean beside each of the harness's that the file has responses for."""
    if not log.aggregates:
        return
    pools = _pools(log.responses, columns["item"])
    for theirs in log.aggregates:
        items = pools.get((theirs.metric, theirs.condition, theirs.pool))
        if items and _is_finite_number(theirs.value):
            yield _check(theirs, list(items.values()), log.responses, columns)


def _pools(responses: list[Response], items: Sequence[str]) -> dict[tuple[Any, ...], dict[str, list[int]]]:
    """The positions of the responses that have a score: by metric, condition and pool, and then by item."""
    pools: dict[tuple[Any, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, response in enumerate(responses):
        if _is_finite_number(response.score):
            pools[response.metric, response.condition, response.pool][items[position]].append(position)
    return pools


def _check(theirs: Aggregate, items: list[list[int]], responses: list[Response], columns: _Columns) -> CheckFact:
    """`items` holds the positions of each item's trials. Ours is the mean of the items' means, weighted by attempts."""
    means = [sum([responses[position].score for position in trials]) / len(trials) for trials in items]
    attempts = [responses[trials[0]].attempts or 1 for trials in items]
    ours = fmean(means, weights=attempts)
    agrees = _agree(ours, theirs.value)

    caveat = theirs.caveat
    if theirs.n_items not in (None, len(items)):
        caveat = f"the harness scored {theirs.n_items:,} items and the file has {len(items):,}"

    first_row = items[0][0]
    return CheckFact(
        benchmark=columns["benchmark"][first_row],
        model=columns["model"][first_row],
        metric=columns["metric"][first_row],
        condition=columns["condition"][first_row],
        pool=_text(theirs.pool),
        theirs=theirs.value,
        ours=ours,
        n_items=len(items),
        agrees=agrees,
        caveat=None if agrees else caveat,
    )


def _agree(ours: float, theirs: float) -> bool:
    return math.isclose(ours, theirs, rel_tol=_AGREEMENT, abs_tol=_AGREEMENT)


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and math.isfinite(value)
