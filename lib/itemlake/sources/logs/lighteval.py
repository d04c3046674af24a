"""lighteval: a Parquet file of details for each task, and a results file in a parallel tree.

    details/<model>/<time>/details_<task>_<time>.parquet    goes with   results/<model>/results_<time>.json

Newer versions nest each row under `doc` and `model_response`. Older ones have flat columns, and no id for an item.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from itemlake.errors import Unreadable
from itemlake.sources import limits
from itemlake.sources.digests import digest
from itemlake.sources.json_values import JsonObject, beside, load_json
from itemlake.sources.logs.common import condition_of, corpus_metric_note, joined, likeliest, time_in, with_options
from itemlake.sources.logs.setups import setup_of, without
from itemlake.sources.reader import COMPANION, Format, Peek, Source
from itemlake.sources.records import Aggregate, Item, Metric, Record, Response, Run, Setup
from itemlake.sources.tabular.parquet import each_row

_NAME = re.compile(r"details_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d:.-]+)\.parquet")
# Only these are read, because tokens and logits are most of a file.
_NESTED_COLUMNS = (
    "doc.id",
    "doc.query",
    "doc.choices",
    "doc.gold_index",
    "model_response.text",
    "model_response.text_post_processed",
    "model_response.logprobs",
    "metric",
)
_FLAT_COLUMNS = ("metrics", "example", "choices", "gold", "gold_index", "predictions")
# Such as np.float64(0.5).
_NUMPY_SCALAR = re.compile(r"\bnp\.\w+\(([-+.\de]+)\)")


@dataclass(frozen=True)
class _Task:
    """A task as a file's name gives it: `suite|name|shots`, `name|shots` or `name`."""

    whole: str
    without_shots: str
    name: str
    suite: str | None = None
    shots: str | None = None

    @classmethod
    def of(cls, whole: str) -> "_Task":
        if "|" not in whole:
            return cls(whole, without_shots=whole, name=whole)
        without_shots, _, shots = whole.rpartition("|")
        *above, name = without_shots.split("|")
        return cls(whole, without_shots, name, suite=above[0] if above else None, shots=shots)


@dataclass(frozen=True)
class _Sample:
    """One row, in either layout. For multiple choice, the key and the answer are positions among the choices."""

    identifier: Any
    question: Any
    choices: list[Any] | None
    key: Any
    answer: Any


def _recognises(peek: Peek) -> bool:
    return peek.suffix == ".parquet" and ({"doc", "metric"} <= peek.keys or {"example", "metrics"} <= peek.keys)


def _explains(peek: Peek) -> str | None:
    return COMPANION if "config_general" in peek.keys else None


def _read(source: Source) -> Iterator[Record]:
    named = _NAME.fullmatch(source.path.name)
    if named is None:
        raise Unreadable(f"{source.path} was renamed. Only its name, details_<task>_<time>.parquet, gives the task.")
    task = _Task.of(named["task"])
    results, model_in_path = _results_and_model(source.path, named["time"])
    general = results.get("config_general") or {}
    model = source.options.model or general.get("model_name") or model_in_path or source.options.unnamed_model
    if model is None:
        raise Unreadable(f"{source.path} does not name its model, and is not in a details folder. Pass --model.")

    # A task such as `mmlu:anatomy` is of the group `mmlu`.
    benchmark = task.name.partition(":")[0] if source.options.by_group else task.name
    condition = condition_of({"suite": task.suite, "shots": task.shots})
    configs = results.get("config_tasks") or {}
    config = configs.get(task.whole) or configs.get(task.without_shots) or {}

    yield Run(task.name, named["time"], time_in(named["time"]), general.get("max_samples"))
    yield from _metrics(config)
    yield from _items_and_responses(source, benchmark, task.name, model, condition, _setup(task, general, config))

    count = general.get("max_samples") or config.get("effective_num_docs")
    for metric, value in (results.get("results") or {}).get(task.whole, {}).items():
        yield Aggregate(metric, value, condition, n_items=count if count and count > 0 else None)


def _results_and_model(path: Path, time: str) -> tuple[JsonObject, str | None]:
    """The results file, or an empty one, and the model that the path names, which may take up several folders."""
    folders = path.resolve().parent.parts
    if "details" not in folders:
        return {}, None
    details = max(position for position, name in enumerate(folders) if name == "details")
    model_folders = folders[details + 1 : -1]
    expected = Path(*folders[:details], "results", *model_folders, f"results_{time}.json")
    file = beside(expected, expected.name)
    results = load_json(file) if file else {}
    return results, "/".join(model_folders) or None


def _setup(task: _Task, general: JsonObject, config: JsonObject) -> Setup | None:
    of_run = {
        "suite": task.suite,
        "shots": task.shots,
        "model": without(general.get("model_config"), "model_name"),
        "dtype": general.get("model_dtype"),
        "generation": general.get("generation_parameters"),
    }
    return setup_of(
        of_run, without(config, "name|suite|.*_num_docs|num_fewshots|hf_avail_splits") | {"task": task.name}
    )


def _metrics(config: JsonObject) -> Iterator[Metric]:
    """An entry describes one metric, or a group with a list of names and a direction for each."""
    for entry in config.get("metrics") or config.get("metric") or ():
        names = entry["metric_name"]
        direction = entry.get("higher_is_better")
        for name in [names] if isinstance(names, str) else names:
            yield Metric(name, higher_is_better=direction.get(name) if isinstance(direction, dict) else direction)


def _items_and_responses(
    source: Source, benchmark: str, task: str, model: str, condition: str | None, setup: Setup | None
) -> Iterator[Record]:
    rows_of_item: Counter[str] = Counter()

    def convert(line: int, row: JsonObject) -> Iterator[Record]:
        sample = _nested(row) if "doc" in row else _flat(row)
        item = f"{task}/{sample.identifier}"
        # Several few-shot seeds repeat the items.
        rows_of_item[item] += 1
        trial = rows_of_item[item]
        yield Item(benchmark, item, subtask=task, text=with_options(sample.question, sample.choices), key=sample.key)
        for metric, score in _literal(row.get("metric") or row.get("metrics")).items():
            if isinstance(score, list | tuple | dict):
                yield corpus_metric_note(metric)
            else:
                yield Response(
                    line, benchmark, item, model, score, metric, condition, trial, answer=sample.answer, setup=setup
                )

    return each_row(source, (*_NESTED_COLUMNS, *_FLAT_COLUMNS), convert)


def _nested(row: JsonObject) -> _Sample:
    doc = row["doc"]
    response = row.get("model_response") or {}
    choices = doc.get("choices") or []
    gold = doc.get("gold_index")
    identifier = doc["id"] if doc.get("id") not in (None, "") else digest([doc["query"], choices])

    log_likelihoods = response.get("logprobs") or []
    if len(log_likelihoods) > 1:
        return _Sample(identifier, doc["query"], choices, key=joined(gold), answer=likeliest(log_likelihoods))

    # For free text, the choices are the accepted answers.
    gold_positions = gold if isinstance(gold, list) else [gold]
    accepted = [choices[position] for position in gold_positions if position in range(len(choices))]
    texts = response.get("text_post_processed") or response.get("text") or [None]
    return _Sample(identifier, doc["query"], choices=None, key=joined(accepted), answer=texts[0])


def _flat(row: JsonObject) -> _Sample:
    choices = _literal(row.get("choices")) or []
    predictions = _literal(row.get("predictions")) or []
    question = row["example"]
    # There is no id and the rows are shuffled, so the content is the identity.
    identifier = digest([question, choices] if choices else question)

    is_multiple_choice = len(choices) > 1 and len(predictions) == len(choices) and not isinstance(predictions[0], str)
    if is_multiple_choice:
        log_likelihoods = [_log_likelihood(prediction) for prediction in predictions]
        key = joined(_literal(row.get("gold_index")))
        return _Sample(identifier, question, choices, key, answer=likeliest(log_likelihoods))
    key = joined(_literal(row.get("gold")))
    return _Sample(identifier, question, choices=None, key=key, answer=joined(predictions[:1]) or None)


def _log_likelihood(prediction: Any) -> float:
    """It may come with a flag after it."""
    return float(prediction[0] if isinstance(prediction, list | tuple) else prediction)


def _literal(value: Any) -> Any:
    """Before 0.8, every cell is Python's str() of its value. It is parsed as a literal, and never run."""
    if not isinstance(value, str):
        return value
    if len(value) > limits.MAX_ROW_BYTES:
        raise _not_a_literal(value)
    try:
        return ast.literal_eval(_NUMPY_SCALAR.sub(r"\1", value))
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        raise _not_a_literal(value) from None


def _not_a_literal(text: str) -> ValueError:
    return ValueError(f"{text[:60]!r} is not a plain literal")


LIGHTEVAL = Format("lighteval", _recognises, _read, explains=_explains)
