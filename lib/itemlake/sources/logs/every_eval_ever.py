"""Every Eval Ever: a file with a row for each sample, and an aggregate record that describes their metrics."""

import glob
import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from itemlake.provenance import AMOUNTS, ERRORED, UNNAMED
from itemlake.sources.digests import file_digest
from itemlake.sources.json_values import JsonObject, beside, each_record, load_json
from itemlake.sources.logs.common import condition_of, joined, subtask_in, with_options
from itemlake.sources.logs.layouts import at
from itemlake.sources.logs.setups import setup_of
from itemlake.sources.names import stem_of
from itemlake.sources.reader import COMPANION, Format, Peek, Source
from itemlake.sources.records import Aggregate, Item, Metric, Record, Response, Run, Setup

_GENERATION = ("temperature", "top_p", "max_tokens")
# `itemlake export` keeps these columns in a sample's metadata, each under this prefix.
OWN_PREFIX = "itemlake_"
OWN_COLUMNS = ("judge", "condition", "setup", "trial", "attempts", "status", *AMOUNTS)


def _recognises(peek: Peek) -> bool:
    return peek.is_json and {"sample_id", "model_id", "evaluation_name"} <= peek.keys and "score" not in peek.keys


def _is_aggregate(peek: Peek) -> bool:
    return peek.suffix == ".json" and {"schema_version", "model_info"} <= peek.keys


def _explains(peek: Peek) -> str | None:
    if not _is_aggregate(peek):
        return None
    return COMPANION if load_json(peek.path).get("detailed_evaluation_results") else "holds averages only, no items"


def _read(source: Source) -> Iterator[Record]:
    return each_record(source, _Samples(source.path).convert)


class _Samples:
    """Converts the rows of one file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # Finding it may take the model's name, so it waits for the first row.
        self._aggregate: JsonObject | None = None
        # By pool and metric.
        self._setups: dict[tuple[Any, str], Setup | None] = {}

    def convert(self, line: int, row: JsonObject) -> Iterator[Record]:
        if self._aggregate is None:
            self._aggregate = _aggregate_of(self._path, row["model_id"])
            yield Run(row["evaluation_name"], file_digest(self._path), _time(self._aggregate))

        result = _result_of(row, self._aggregate.get("evaluation_results") or [])
        config = result.get("metric_config") or {}
        benchmark = row["evaluation_name"]
        metric = config.get("metric_name") or config.get("metric_id") or row.get("evaluation_result_id") or "score"
        own = _own_columns(row)
        condition = own.get("condition") or _condition(result)
        # An export has a result for each of a metric's setups, and any other file one for the metric.
        pool = row.get("evaluation_result_id") if own else benchmark
        if (pool, metric) not in self._setups:
            self._setups[pool, metric] = setup_of({"generation": result.get("generation_config")})
            yield from _metrics(self._aggregate) if own else ()
            yield _metric(metric, config)
            mean = (result.get("score_details") or {}).get("score")
            yield Aggregate(metric, mean, condition, pool=pool)

        yield _item(benchmark, row)
        response = _response(line, benchmark, metric, condition, row)
        yield response._replace(**{"setup": self._setups[pool, metric], "pool": pool, **own})


def _own_columns(row: JsonObject) -> dict[str, Any]:
    """Empty unless itemlake wrote the row."""
    metadata = row.get("metadata") or {}
    if OWN_PREFIX + "setup" not in metadata:
        return {}
    own: dict[str, Any] = {name: metadata.get(OWN_PREFIX + name) for name in OWN_COLUMNS}
    own |= {name: json.loads(own[name]) for name in ("attempts", *AMOUNTS) if own[name] is not None}
    return own | {"setup": None if own["setup"] == UNNAMED else Setup(own["setup"], "{}")}


def _metrics(aggregate: JsonObject) -> Iterator[Metric]:
    """An export lists its primary metric first."""
    for result in aggregate.get("evaluation_results") or ():
        yield _metric(result["metric_config"]["metric_name"], result["metric_config"])


def _time(aggregate: JsonObject) -> str | float:
    """Seconds since 1970 are written as text."""
    stated = str(aggregate.get("evaluation_timestamp"))
    return float(stated) if re.fullmatch(r"\d+(\.\d*)?", stated) else stated


def _condition(result: JsonObject) -> str | None:
    generation = (result.get("generation_config") or {}).get("generation_args") or {}
    return condition_of({name: generation.get(name) for name in _GENERATION})


def _metric(name: str, config: JsonObject) -> Metric:
    lower_is_better = config.get("lower_is_better")
    higher_is_better = None if lower_is_better is None else not lower_is_better
    return Metric(name, config.get("min_score"), config.get("max_score"), higher_is_better)


def _item(benchmark: str, row: JsonObject) -> Item:
    given = row.get("input") or {}
    text = with_options(given.get("raw"), given.get("choices"))
    return Item(benchmark, row["sample_id"], subtask_in(row.get("metadata")), text, joined(given.get("reference")))


def _response(line: int, benchmark: str, metric: str, condition: str | None, row: JsonObject) -> Response:
    extracted = [attribution.get("extracted_value") for attribution in row.get("answer_attribution") or ()]
    milliseconds = at(row, "performance.latency_ms")
    score = None if row.get("error") else row["evaluation"]["score"]
    return Response(
        line,
        benchmark,
        item=row["sample_id"],
        model=row["model_id"],
        score=score,
        metric=metric,
        condition=condition,
        trial=(row.get("metadata") or {}).get("epoch"),
        answer=extracted[-1] if extracted else None,
        pool=benchmark,
        status=ERRORED if row.get("error") else None,
        input_tokens=at(row, "token_usage.input_tokens"),
        output_tokens=at(row, "token_usage.output_tokens"),
        seconds=milliseconds and milliseconds / 1000,
    )


def _aggregate_of(samples: Path, model: str) -> JsonObject:
    """`NAME.json` beside `NAME_samples.jsonl`, or else one that gives the samples' path. Empty if there is none.

    Early files disagree on `evaluation_id`, so that cannot be the link.
    """
    namesake = beside(samples, stem_of(samples).removesuffix("_samples") + ".json")
    if namesake == samples:
        return {}
    if namesake:
        return load_json(namesake)

    for candidate in _possible_aggregates(samples, model):
        if _is_aggregate(Peek(candidate)):
            aggregate = load_json(candidate)
            linked = (aggregate.get("detailed_evaluation_results") or {}).get("file_path") or ""
            if PurePosixPath(linked).name == samples.name.removesuffix(".gz"):
                return aggregate
    return {}


def _possible_aggregates(samples: Path, model: str) -> list[Path]:
    """In the same folder, or in `data/<benchmark>/<developer>/<model>/` beside that folder."""
    # The name comes from the file, so it must not lead out of `data` or act as a pattern.
    developer = glob.escape(model.partition("/")[0].replace("..", "_") or "_")
    root = samples.resolve().parent.parent
    return [*samples.parent.glob("*.json"), *root.glob(f"data/*/{developer}/*/*.json")]


def _result_of(row: JsonObject, results: list[JsonObject]) -> JsonObject:
    """Which of the aggregate's results the row counts towards: by id, by name, or as the only one."""
    for field in ("evaluation_result_id", "evaluation_name"):
        matching = [result for result in results if row.get(field) and result.get(field) == row[field]]
        if len(matching) == 1:
            return matching[0]
    return results[0] if len(results) == 1 else {}


EVERY_EVAL_EVER = Format("every-eval-ever", _recognises, _read, explains=_explains)
