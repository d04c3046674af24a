"""From a log reader's records to a batch under our column names, with the facts that the log states."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeAlias

import pyarrow as pa

from itemlake.errors import Unreadable
from itemlake.sources.digests import digest
from itemlake.sources.fact_kinds import CheckFact, Fact, ItemFact, NoteFact, RunFact
from itemlake.sources.limits import LONGEST_ANSWER, LONGEST_TEXT
from itemlake.sources.logs.scales import scale_of
from itemlake.sources.options import MetricScale, ReadOptions
from itemlake.sources.raw import RawBatch
from itemlake.sources.reader import Source
from itemlake.sources.records import Aggregate, Battle, Broken, Item, Metric, Note, Record, Response, Run

# By name, each with a text for every response or battle.
_Columns: TypeAlias = dict[str, list[Any]]

_DEFAULT_METRIC = "score"
_DEFAULT_CONDITION = "default"
_RUN_CODE_LENGTH = 16
# Harnesses average in single precision, or round to four places.
_AGREEMENT = 1e-4


@dataclass(frozen=True)
class _Log:
    """All that a reader yielded, by type."""

    responses: list[Response]
    battles: list[Battle]
    items: list[Item]
    metrics: list[Metric]
    runs: list[Run]
    aggregates: list[Aggregate]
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
    scales = {}
    if log.responses:
        scales = _scales(log.metrics, columns)
        facts += _checks(log, columns)
        if log.runs:
            columns["run"], run_facts = _runs(log.runs[0], columns)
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
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text[:longest]


def _columns(log: _Log, options: ReadOptions) -> _Columns:
    """The rows' fields as text, so that they go through the same checks as a table's."""
    fields = Battle._fields if log.battles else Response._fields
    flags = {"benchmark": options.benchmark, "model": options.model}
    columns: _Columns = {}
    for position, name in enumerate(fields):
        if name in ("line", "pool"):
            continue
        if flags.get(name):
            columns[name] = [flags[name]] * len(log.rows)
        else:
            longest = LONGEST_ANSWER if name == "answer" else None
            columns[name] = [_text(row[position], longest) for row in log.rows]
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


def _runs(run: Run, columns: _Columns) -> tuple[list[str], list[RunFact]]:
    """Each row's run, as a short code, and what each code stands for. One file may hold several conditions."""
    setups = list(zip(columns["benchmark"], columns["model"], columns["condition"], strict=True))
    facts = {}
    for setup in dict.fromkeys(setups):
        benchmark, model, condition = setup
        code = digest([benchmark, model, condition, run.task, run.identifier], _RUN_CODE_LENGTH)
        facts[setup] = RunFact(code, benchmark, model, condition or _DEFAULT_CONDITION, run.task, run.identifier)
    return [facts[setup].code for setup in setups], list(facts.values())


def _checks(log: _Log, columns: _Columns) -> Iterator[CheckFact]:
    """Our own mean beside each of the harness's that the file has responses for."""
    if not log.aggregates:
        return
    pools = _pools(log.responses, columns["item"])
    for theirs in log.aggregates:
        items = pools.get((theirs.metric, theirs.condition, theirs.pool))
        if items and _is_finite_number(theirs.value):
            yield _check(theirs, list(items.values()), log.responses, columns)


def _pools(responses: list[Response], items: list[str]) -> dict[tuple[Any, ...], dict[str, list[int]]]:
    """The positions of the responses that have a score: by metric, condition and pool, and then by item."""
    pools: dict[tuple[Any, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, response in enumerate(responses):
        if _is_finite_number(response.score):
            pools[response.metric, response.condition, response.pool][items[position]].append(position)
    return pools


def _check(theirs: Aggregate, items: list[list[int]], responses: list[Response], columns: _Columns) -> CheckFact:
    """`items` holds the positions of each item's trials. Ours is the mean of the items' means, weighted by attempts."""
    means = [fmean(responses[position].score for position in trials) for trials in items]
    attempts = [responses[trials[0]].attempts or 1 for trials in items]
    ours = fmean(means, weights=attempts)
    agrees = math.isclose(ours, theirs.value, rel_tol=_AGREEMENT, abs_tol=_AGREEMENT)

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


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
