"""Every Eval Ever: rows for each sample, and an aggregate record that describes their metrics."""

import glob
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from itemlake.sources.base import COMPANION, Format, Peek, Source, stem_of
from itemlake.sources.json_values import beside, each_record, load_json
from itemlake.sources.logs.common import condition_of, file_digest, joined, subtask_in, with_options
from itemlake.sources.records import Aggregate, Item, Metric, Record, Response, Run

_GENERATION = ("temperature", "top_p", "max_tokens")


def _recognises(peek: Peek) -> bool:
    return peek.is_json and {"sample_id", "model_id", "evaluation_name"} <= peek.keys and "score" not in peek.keys


def _is_aggregate(peek: Peek) -> bool:
    return peek.suffix == ".json" and {"schema_version", "model_info"} <= peek.keys


def _explains(peek: Peek) -> str | None:
    if not _is_aggregate(peek):
        return None
    return COMPANION if load_json(peek.path).get("detailed_evaluation_results") else "holds averages only, no items"


def _aggregate_of(path: Path, model: str) -> dict[str, Any]:
    """Early files disagree on evaluation_id, so the link is the path that the aggregate gives."""
    if named := beside(path, stem_of(path).removesuffix("_samples") + ".json"):
        return load_json(named) if named != path else {}
    by_developer = f"data/*/{glob.escape(model.partition('/')[0].replace('..', '_') or '_')}/*/*.json"
    for candidate in (*path.parent.glob("*.json"), *path.resolve().parent.parent.glob(by_developer)):
        if _is_aggregate(Peek(candidate)):
            aggregate = load_json(candidate)
            linked = (aggregate.get("detailed_evaluation_results") or {}).get("file_path") or ""
            if PurePosixPath(linked).name == path.name.removesuffix(".gz"):
                return aggregate
    return {}


def _result_of(row: dict[str, Any], results: list[dict[str, Any]]) -> dict[str, Any]:
    for field in ("evaluation_result_id", "evaluation_name"):
        matching = [one for one in results if row.get(field) and one.get(field) == row[field]]
        if len(matching) == 1:
            return matching[0]
    return results[0] if len(results) == 1 else {}


def _read(source: Source) -> Iterator[Record]:
    found: list[dict[str, Any]] = []
    described: set[tuple[str, str]] = set()

    def convert(line: int, row: dict[str, Any]) -> Iterator[Record]:
        if not found:
            found.append(_aggregate_of(source.path, row["model_id"]))
            yield Run(row["evaluation_name"], file_digest(source.path))
        result = _result_of(row, found[0].get("evaluation_results") or [])
        config, benchmark = result.get("metric_config") or {}, row["evaluation_name"]
        metric = config.get("metric_name") or config.get("metric_id") or row.get("evaluation_result_id") or "score"
        generation = (result.get("generation_config") or {}).get("generation_args") or {}
        condition = condition_of({name: generation.get(name) for name in _GENERATION})
        if (benchmark, metric) not in described:
            described.add((benchmark, metric))
            lower = config.get("lower_is_better")
            yield Metric(metric, config.get("min_score"), config.get("max_score"), None if lower is None else not lower)
            yield Aggregate(metric, (result.get("score_details") or {}).get("score"), condition, pool=benchmark)
        given, metadata = row.get("input") or {}, row.get("metadata") or {}
        text = with_options(given.get("raw"), given.get("choices"))
        yield Item(benchmark, row["sample_id"], subtask_in(metadata), text, joined(given.get("reference")))
        extracted = [one.get("extracted_value") for one in row.get("answer_attribution") or ()]
        score = None if row.get("error") else row["evaluation"]["score"]
        yield Response(line, benchmark, row["sample_id"], row["model_id"], score, metric, condition)._replace(
            trial=metadata.get("epoch"), answer=extracted[-1] if extracted else None, pool=benchmark
        )

    return each_record(source, convert)


EVERY_EVAL_EVER = Format("every-eval-ever", _recognises, _read, explains=_explains)
