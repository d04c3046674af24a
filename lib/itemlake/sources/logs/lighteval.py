"""lighteval: a Parquet file of details for each task, and a results file in a parallel tree."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from itemlake.errors import Unreadable
from itemlake.sources import limits
from itemlake.sources.base import COMPANION, Format, Peek, Source
from itemlake.sources.json_values import beside, converted, load_json
from itemlake.sources.logs.common import condition_of, digest, joined, with_options
from itemlake.sources.records import Aggregate, Item, Metric, Note, Record, Response, Run
from itemlake.sources.tabular.parquet import rows_of

_NAME = re.compile(r"details_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d:.-]+)\.parquet")
# Tokens and logits are most of a file.
_WANTED = (
    *(f"doc.{name}" for name in ("id", "query", "choices", "gold_index")),
    *(f"model_response.{name}" for name in ("text", "text_post_processed", "logprobs")),
    *("metric", "metrics", "example", "choices", "gold", "gold_index", "predictions"),
)


def _recognises(peek: Peek) -> bool:
    return peek.suffix == ".parquet" and ({"doc", "metric"} <= peek.keys or {"example", "metrics"} <= peek.keys)


def _results_and_model(path: Path, time: str) -> tuple[dict[str, Any], str | None]:
    """`details/<model>/<time>/file` goes with `results/<model>/results_<time>.json`. The model has any depth."""
    folders = path.resolve().parent.parts
    for at in reversed([at for at, name in enumerate(folders) if name == "details"]):
        model = folders[at + 1 : -1]
        results = beside(Path(*folders[:at], "results", *model, "any"), f"results_{time}.json")
        return load_json(results) if results else {}, "/".join(model) or None
    return {}, None


def _read(source: Source) -> Iterator[Record]:
    named = _NAME.fullmatch(source.path.name)
    if named is None:
        raise Unreadable(f"{source.path} was renamed. Only its name, details_<task>_<time>.parquet, gives the task.")
    results, in_path = _results_and_model(source.path, named["time"])
    model = source.options.model or (results.get("config_general") or {}).get("model_name") or in_path
    if model is None:
        raise Unreadable(f"{source.path} does not name its model, and is not in a details folder. Pass --model.")
    *parts, shots = named["task"].split("|") if "|" in named["task"] else (named["task"], None)
    task, suite = parts[-1], parts[0] if len(parts) > 1 else None
    benchmark = task.partition(":")[0] if source.options.by_group else task
    condition = condition_of({"suite": suite, "shots": shots})
    configs = results.get("config_tasks") or {}
    config = configs.get(named["task"]) or configs.get("|".join(parts)) or {}
    yield Run(task, named["time"])
    for metric in config.get("metrics") or config.get("metric") or ():
        names, upward = metric["metric_name"], metric.get("higher_is_better")
        for name in [names] if isinstance(names, str) else names:
            yield Metric(name, higher_is_better=upward.get(name) if isinstance(upward, dict) else upward)
    seen: Counter[str] = Counter()

    def convert(line: int, row: dict[str, Any]) -> Iterator[Record]:
        identifier, question, choices, key, answer = _nested(row) if "doc" in row else _flat(row)
        item = f"{task}/{identifier}"
        # Several few-shot seeds repeat the items.
        seen[item] += 1
        yield Item(benchmark, item, task, with_options(question, choices), key)
        for metric, score in _literal(row.get("metric") or row.get("metrics")).items():
            if isinstance(score, list | tuple | dict):
                yield Note(f"{metric} is a figure for the whole corpus, with no score for an item, so it is left out.")
            else:
                yield Response(line, benchmark, item, model, score, metric, condition, seen[item], answer=answer)

    for line, row in rows_of(source, _WANTED):
        yield from converted(line, row, convert)
    count = (results.get("config_general") or {}).get("max_samples") or config.get("effective_num_docs")
    for metric, value in (results.get("results") or {}).get(named["task"], {}).items():
        yield Aggregate(metric, value, condition, n_items=count if count and count > 0 else None)


def _literal(value: Any) -> Any:
    """Before 0.8, every cell is Python's str() of its value. It is parsed as a literal, and never run."""
    if not isinstance(value, str):
        return value
    try:
        if len(value) > limits.MAX_ROW_BYTES:
            raise MemoryError
        return ast.literal_eval(re.sub(r"\bnp\.\w+\(([-+.\de]+)\)", r"\1", value))
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        raise ValueError(f"{value[:60]!r} is not a plain literal") from None


def _best(values: list[float]) -> int:
    return values.index(max(values))


def _nested(row: dict[str, Any]) -> tuple[Any, ...]:
    doc, response = row["doc"], row.get("model_response") or {}
    choices, gold = doc.get("choices") or [], doc.get("gold_index")
    identifier = doc["id"] if doc.get("id") not in (None, "") else digest([doc["query"], choices])
    if len(response.get("logprobs") or ()) > 1:
        return identifier, doc["query"], choices, joined(gold), _best(response["logprobs"])
    golds = [choices[at] for at in (gold if isinstance(gold, list) else [gold]) if at in range(len(choices))]
    texts = response.get("text_post_processed") or response.get("text") or [None]
    return identifier, doc["query"], None, joined(golds), texts[0]


def _flat(row: dict[str, Any]) -> tuple[Any, ...]:
    """There is no id and the rows are shuffled, so the content is the identity."""
    choices, predictions = (_literal(row.get(name)) or [] for name in ("choices", "predictions"))
    identifier = digest([row["example"], choices] if choices else row["example"])
    if len(choices) > 1 and len(predictions) == len(choices) and not isinstance(predictions[0], str):
        values = [float(one[0] if isinstance(one, list | tuple) else one) for one in predictions]
        return identifier, row["example"], choices, joined(_literal(row.get("gold_index"))), _best(values)
    return identifier, row["example"], None, joined(_literal(row.get("gold"))), joined(predictions[:1]) or None


LIGHTEVAL = Format(
    "lighteval", _recognises, _read, explains=lambda peek: COMPANION if "config_general" in peek.keys else None
)
