"""lmms-eval, a fork of lm-evaluation-harness. Its rows are put in that harness's form, and read as those are.

<time>_samples_<task>.jsonl     goes with   <time>_results.json
<task>.json                     holds its rows under `logs`, before version 0.2.3
"""

import re
from collections.abc import Iterator
from typing import Any

from itemlake.errors import Unreadable
from itemlake.sources.digests import file_digest
from itemlake.sources.json_values import JsonObject, converted, each_record, load_json
from itemlake.sources.logs.common import json_beside, time_in
from itemlake.sources.logs.lm_eval import LMMS_SAMPLES_NAME, Origin, start_of_run
from itemlake.sources.names import stem_of
from itemlake.sources.reader import Format, Peek, Source
from itemlake.sources.records import Note, Record, Run

_NOT_METRICS = re.compile(
    r"doc_id|doc|target|arguments|(filtered_)?resps|filter|input(_media)?|token_counts|submission|.*_hash"
)
# Where a metric that logs an object keeps the item's score.
_SCORE_FIELDS = ("score", "correct", "is_correct", "acc", "accuracy", "exact_match", "overall")
# These log whether the item was right, as an ingredient of another figure.
_NOT_MEANS = re.compile(r".*(precision|recall|f1|ratio).*")


def _is_early(peek: Peek) -> bool:
    return {"args", "model_configs"} <= peek.keys


def _recognises(peek: Peek) -> bool:
    has_its_name = "doc_id" in peek.keys and LMMS_SAMPLES_NAME.fullmatch(stem_of(peek.path)) is not None
    has_its_rows = {"doc_id", "filtered_resps", "input"} <= peek.keys and "doc" not in peek.keys
    return has_its_name or has_its_rows or _is_early(peek)


def _read(source: Source) -> Iterator[Record]:
    early = load_json(source.path) if _is_early(Peek(source.path, source.options.encoding)) else None
    origin = _origin(source) if early is None else _early_origin(early)
    records, samples = start_of_run(source, origin)
    yield from records
    yield Run(origin.task, origin.time or file_digest(source.path), time_in(origin.time or ""), origin.item_limit)

    def convert(line: int, row: JsonObject) -> Iterator[Record]:
        scores = {name: _score(name, value) for name, value in row.items() if not _NOT_METRICS.fullmatch(name)}
        for name in [name for name, score in scores.items() if isinstance(score, str | list | dict)]:
            yield Note(f"{name} has no score for an item, so it is left out.")
            del scores[name]
        yield from samples.convert(line, _in_lm_eval_form(row) | scores | {"metrics": list(scores)})

    if early is None:
        yield from each_record(source, convert)
    else:
        for position, row in enumerate(early["logs"], start=1):
            yield from converted(position, row, convert)
    yield from samples.aggregates()


def _origin(source: Source) -> Origin:
    named = LMMS_SAMPLES_NAME.fullmatch(stem_of(source.path))
    if named:
        return Origin(named["task"], json_beside(source.path, f"{named['time']}_results.json"), named["time"])
    if source.options.benchmark is None:
        raise Unreadable(f"{source.path} was renamed, and only its name gave the task. Pass --benchmark and --model.")
    return Origin(source.options.benchmark, {})


def _early_origin(log: JsonObject) -> Origin:
    task = log["model_configs"]["task"]
    config = {name: log["args"].get(name) for name in ("model", "model_args", "gen_kwargs")}
    return Origin(task, {"config": config, "configs": {task: log["model_configs"]}})


def _score(metric: str, value: Any) -> Any:
    """What has no score inside it is given back as it is."""
    if not isinstance(value, dict) or _NOT_MEANS.fullmatch(metric):
        return value
    scores = (value.get(name) for name in (*_SCORE_FIELDS, metric))
    return next((score for score in scores if isinstance(score, int | float)), value)


def _in_lm_eval_form(row: JsonObject) -> JsonObject:
    responses = row.get("filtered_resps")
    return {
        "doc_id": row["doc_id"],
        # Only some versions log the document, and an item's content must not depend on the version.
        "doc": {},
        "target": row.get("target"),
        "arguments": [row.get("input") or (row.get("arguments") or [None])[0]],
        "filtered_resps": responses if isinstance(responses, list) else [responses],
        "filter": row.get("filter"),
        "token_counts": row.get("token_counts"),
    }


LMMS_EVAL = Format("lmms-eval", _recognises, _read, is_also_a_table=True)
