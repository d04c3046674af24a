"""From a log reader's records to a batch under our column names, with the facts that the log states."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import pyarrow as pa

from itemlake.errors import Unreadable
from itemlake.sources.base import RawBatch, Source
from itemlake.sources.logs.common import digest
from itemlake.sources.logs.scales import scale_of
from itemlake.sources.records import Aggregate, Battle, Broken, Item, Metric, Note, Record, Response, Run

_LONGEST_TEXT, _LONGEST_ANSWER, _LONGEST_RAW = 10_000, 200, 10_000
_DEFAULT_METRIC = "score"
# Harnesses average in single precision, or round to four places.
_AGREEMENT = 1e-4


def log_batch(source: Source, records: Iterable[Record]) -> RawBatch:
    by_type: dict[type, list[Any]] = defaultdict(list)
    for record in records:
        by_type[type(record)].append(record)
    rows, broken = by_type[Battle] or by_type[Response], by_type[Broken]
    if broken and not rows and not by_type[Item]:
        raise Unreadable(f"{source.path}, line {broken[0].line}: {broken[0].reason}.")
    columns = _columns(source, rows, Battle if by_type[Battle] else Response)
    facts = [("note", {"text": text}) for text in dict.fromkeys(note.text for note in by_type[Note])]
    facts += [("item", _item(source, item)) for item in {one[:2]: one for one in by_type[Item]}.values()]
    scales = {}
    if by_type[Response]:
        pairs = zip(columns["benchmark"], columns["metric"], strict=True)
        named = dict.fromkeys((benchmark, metric or _DEFAULT_METRIC) for benchmark, metric in pairs)
        stated = {metric.name: metric for metric in by_type[Metric]}
        order = list(stated)
        for benchmark, name in sorted(
            named, key=lambda pair: order.index(pair[1]) if pair[1] in stated else len(order)
        ):
            scales[benchmark, name] = scale_of(stated.get(name, Metric(name)))
        facts += [("check", check) for check in _checks(rows, by_type[Aggregate], columns)]
        for run in by_type[Run][:1]:
            columns["run"], runs = _runs(run, columns)
            facts += [("run", one) for one in runs]
    table = pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})
    lines = pa.array([row.line for row in rows], pa.int64())
    return RawBatch(table, lines, [(*one[:2], one.raw[:_LONGEST_RAW]) for one in broken], scales, facts)


def _text(value: Any, longest: int | None = None) -> str | None:
    if value is None:
        return None
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))[:longest]


def _columns(source: Source, rows: Sequence[Any], kind: type[Response] | type[Battle]) -> dict[str, list[Any]]:
    columns = {}
    for position, name in enumerate(kind._fields):
        given = {"benchmark": source.options.benchmark, "model": source.options.model}.get(name)
        if name not in ("line", "pool"):
            longest = _LONGEST_ANSWER if name == "answer" else None
            columns[name] = [given or _text(row[position], longest) for row in rows]
    return columns


def _item(source: Source, item: Item) -> dict[str, Any]:
    content = [item.text, item.key] if item.content is None else item.content
    return {name: _text(value) for name, value in item.attributes.items()} | {
        "benchmark": source.options.benchmark or _text(item.benchmark),
        "item": _text(item.item),
        "subtask": _text(item.subtask) or None,
        "text": _text(item.text, _LONGEST_TEXT) or None,
        "key": _text(item.key, _LONGEST_ANSWER) or None,
        "content_hash": None if content == [None, None] else digest(content),
    }


def _runs(run: Run, columns: dict[str, list[Any]]) -> tuple[list[str], list[dict[str, Any]]]:
    """Each row's run, as a short code, and what each code stands for."""
    keys = list(zip(columns["benchmark"], columns["model"], columns["condition"], strict=True))
    codes = {key: digest([*key, *run], 16) for key in dict.fromkeys(keys)}
    runs = [
        {"code": code, "benchmark": benchmark, "model": model, "condition": condition or "default"}
        | {"task": run.task, "run": run.identifier}
        for (benchmark, model, condition), code in codes.items()
    ]
    return [codes[key] for key in keys], runs


def _checks(
    rows: list[Response], aggregates: list[Aggregate], columns: dict[str, list[Any]]
) -> Iterable[dict[str, Any]]:
    pools: dict[Any, dict[Any, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, row in enumerate(rows if aggregates else ()):
        if isinstance(row.score, int | float) and math.isfinite(row.score):
            pools[row.metric, row.condition, row.pool][columns["item"][at]].append(at)
    for theirs in aggregates:
        items = pools.get((theirs.metric, theirs.condition, theirs.pool))
        if not items or not isinstance(theirs.value, int | float) or not math.isfinite(theirs.value):
            continue
        firsts = [trials[0] for trials in items.values()]
        means = [fmean(rows[at].score for at in trials) for trials in items.values()]
        ours = fmean(means, [rows[at].attempts or 1 for at in firsts])
        caveat = theirs.caveat
        if theirs.n_items not in (None, len(items)):
            caveat = f"the harness scored {theirs.n_items:,} items and the file has {len(items):,}"
        agrees = math.isclose(ours, theirs.value, rel_tol=_AGREEMENT, abs_tol=_AGREEMENT)
        yield {name: columns[name][firsts[0]] for name in ("benchmark", "model", "metric", "condition")} | {
            "pool": _text(theirs.pool),
            "theirs": theirs.value,
            "ours": ours,
            "n_items": len(items),
            "agrees": agrees,
            "caveat": None if agrees else caveat,
        }
