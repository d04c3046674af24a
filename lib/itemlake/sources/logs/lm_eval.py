"""lm-evaluation-harness: a samples file for each task, and a results file that alone names the model."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from itemlake.errors import Unreadable
from itemlake.sources.base import COMPANION, Format, Peek, Source, stem_of
from itemlake.sources.json_values import each_record, load_json
from itemlake.sources.logs.common import condition_of, file_digest, joined, with_options
from itemlake.sources.records import Aggregate, Item, Metric, Note, Record, Response, Run

_TIME = r"\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?"
_MODEL_ARGUMENTS = ("peft", "delta", "pretrained", "model", "path", "engine")
_NOT_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
# What these log for an item is an ingredient of the corpus figure, not a score.
_CORPUS_ONLY = ("perplexity", "bypass")
_QUESTION_FIELDS = ("question", "Question", "query", "prompt", "problem", "sentence", "input", "goal", "text")


def _is_samples(peek: Peek) -> bool:
    return peek.is_json and {"doc_id", "doc"} <= peek.keys and ("resps" in peek.keys or "model" not in peek.keys)


def _is_results(peek: Peek) -> bool:
    return peek.suffix == ".json" and bool(re.match(r'\{\s*"results"\s*:\s*\{', peek.head))


def _explains(peek: Peek) -> str | None:
    if not _is_results(peek):
        return None
    has_samples = any(".jsonl" in one.name for one in peek.path.parent.iterdir())
    return COMPANION if has_samples else "holds averages only; run lm-eval with --log_samples"


def _results_of(path: Path, time: str | None) -> dict[str, Any]:
    """By timestamp. Failing that, the one results file here that was renamed and names a task like this file's."""
    files = sorted(one for one in path.parent.iterdir() if one.name.endswith((".json", ".json.gz")) and one != path)
    timed = [one for one in files if time and time in one.name and not one.name.startswith("samples_")]
    candidates = [load_json(one) for one in timed]
    if not timed:
        renamed = (load_json(one) for one in files if not re.search(_TIME, one.name) and _is_results(Peek(one)))
        candidates = [one for one in renamed if _task_among(one, stem_of(path).removesuffix(f"_{time}"))]
    return candidates[0] if len(candidates) == 1 else {}


def _task_among(results: dict[str, Any], stem: str) -> str | None:
    return max((task for task in results.get("results", ()) if stem.endswith(f"_{task}")), key=len, default=None)


def _arguments(stated: Any) -> dict[str, Any]:
    if isinstance(stated, dict):
        return stated
    return {
        name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in (stated or "").split(","))
    }


def _model_in(arguments: dict[str, Any], named: str | None = None) -> str | None:
    name = named or next((str(arguments[key]) for key in _MODEL_ARGUMENTS if arguments.get(key)), None)
    # Checkpoints of one repository are different models.
    revision = arguments.get("revision")
    return f"{name}@{revision}" if name and revision not in (None, "main") else name


def _from_old_name(source: Source, results: dict[str, Any]) -> tuple[str | None, str]:
    """Before 0.4.3 the name is `<model_args>_<task>`, with `/`, and later `=`, written as `__`."""
    stem = stem_of(source.path)
    if task := _task_among(results, stem):
        return None, task
    parts = re.split(r"(?<!_)_(?!_)", stem)
    if len(parts) == 2:
        arguments = re.sub(r"(^|,)(\w+?)__", r"\1\2=", parts[0]) if "=" not in stem else parts[0]
        return _model_in(_arguments(arguments.replace("__", "/"))), parts[1]
    if source.options.benchmark is None:
        raise Unreadable(
            f"{source.path} has no results file, and its name does not show where the model ends and the task begins. "
            "Pass --model and --benchmark."
        )
    return None, source.options.benchmark


def _read(source: Source) -> Iterator[Record]:
    named = re.fullmatch(rf"samples_(.+?)(?:_({_TIME}))?", stem_of(source.path))
    results = _results_of(source.path, named and named[2])
    in_name, task = (None, named[1]) if named else _from_old_name(source, results)
    arguments, folder = _arguments(results.get("config", {}).get("model_args")), source.path.resolve().parent.name
    model = source.options.model or _model_in(arguments, results.get("model_name")) or in_name
    if model is None and "__" in folder:
        model = folder.replace("__", "/", 1)
        yield Note("No results file was found, so the model is named after the folder.")
    elif model is None:
        raise Unreadable(f"{source.path} does not name its model, and no results file is beside it. Pass --model.")
    elif results and not (source.options.model or _model_in(arguments)):
        yield Note("model_args names no model, so the harness may have made the name up. --model sets another.")
    group = _top_group(results.get("group_subtasks") or {}, task)
    if group != task and not (source.options.by_group or source.options.benchmark):
        yield Note(f"Each task of the group {group} is a benchmark of its own. --by-group makes them its subtasks.")
    samples = _Samples(group if source.options.by_group else task, task, model, results)
    yield Run(task, (named and named[2]) or file_digest(source.path))
    directions = (results.get("higher_is_better") or {}).get(task) or {}
    yield from (Metric(name, higher_is_better=upward) for name, upward in directions.items())
    yield from each_record(source, samples.convert)
    yield from samples.aggregates()


def _top_group(groups: dict[str, list[str]], task: str) -> str:
    parents = {child: group for group, children in groups.items() for child in children}
    for _ in groups:
        task = parents.get(task, task)
    return task


@dataclass
class _Samples:
    benchmark: str
    task: str
    model: str
    results: dict[str, Any]
    seen: Counter[Any] = field(default_factory=Counter)
    conditions: dict[str, str | None] = field(default_factory=dict)

    def _condition(self, filter: str) -> str | None:
        if filter not in self.conditions:
            shots = (self.results.get("n-shot") or {}).get(self.task)
            chat = "yes" if self.results.get("chat_template") else None
            settings = {"filter": None if filter == "none" else filter, "shots": shots, "chat": chat}
            self.conditions[filter] = condition_of(settings | {"system": self.results.get("system_instruction")})
        return self.conditions[filter]

    def _unlabelled_filter(self, position: int) -> str:
        """Before 0.4.7, a document appears once for each filter, in their order."""
        config = (self.results.get("configs") or {}).get(self.task) or {}
        names = [one["name"] for one in config.get("filter_list") or ()] or ["none"]
        return names[position] if position < len(names) else f"number {position + 1}"

    def convert(self, line: int, row: dict[str, Any]) -> Iterator[Record]:
        item = f"{self.task}/{row['doc_id']}"
        condition = self._condition(row.get("filter") or self._unlabelled_filter(self.seen[item]))
        self.seen[item] += 1
        prompt, choices = _request(row)
        if self.seen[item] == 1:
            doc = row["doc"]
            question = next((doc[name] for name in _QUESTION_FIELDS if isinstance(doc.get(name), str)), prompt)
            distinct = choices if len(set(choices)) == len(choices) else None
            yield Item(self.benchmark, item, self.task, with_options(question, distinct), _key(row, choices), doc)
        for metric in row.get("metrics") or [name for name in row if name not in _NOT_METRICS and "_hash" not in name]:
            score, attempts = row[metric], None
            if isinstance(score, list) and score and metric.startswith("inst_level"):
                attempts = len(score)
                score = sum(score) / attempts
            if isinstance(score, list | dict) or metric in _CORPUS_ONLY:
                yield Note(f"{metric} is a figure for the whole corpus, with no score for an item, so it is left out.")
                continue
            answer = _answer(row["filtered_resps"], choices, by_length=metric == "acc_norm")
            yield Response(
                line, self.benchmark, item, self.model, score, metric, condition, answer=answer, attempts=attempts
            )

    def aggregates(self) -> Iterator[Aggregate]:
        count = (self.results.get("n-samples") or {}).get(self.task, {}).get("effective")
        config = (self.results.get("configs") or {}).get(self.task) or {}
        methods = {str(one.get("metric")): one.get("aggregation") for one in config.get("metric_list") or ()}
        for name, value in (self.results.get("results") or {}).get(self.task, {}).items():
            metric, _, filter = name.partition(",")
            caveat = None if methods.get(metric) in (None, "mean") else "the harness does not take a plain mean"
            yield Aggregate(metric, value, self._condition(filter or "none"), n_items=count, caveat=caveat)


def _request(row: dict[str, Any]) -> tuple[Any, list[str]]:
    """The prompt, and the options of a multiple-choice item."""
    requests = row.get("arguments") or []
    if isinstance(requests, dict):
        requests = [list(request.values()) for request in requests.values()]
    elif requests and not isinstance(requests[0], list):
        requests = [requests]
    choices = [request[1].strip() for request in requests if len(request) > 1 and isinstance(request[1], str)]
    return requests[0][0] if requests else None, choices if len(choices) > 1 else []


def _key(row: dict[str, Any], choices: list[str]) -> Any:
    """Of a multiple-choice item, the right option's position, like the answers."""
    target = joined(row.get("target"))
    text = str(target).strip()
    return choices.index(text) if not text.isdigit() and choices.count(text) == 1 else target


def _answer(responses: list[Any], choices: list[str], by_length: bool) -> Any:
    if not responses or isinstance(responses[0], str):
        return responses[0] if responses else None
    if len(responses) < 2 or not isinstance(responses[0], list):
        return None
    # The flag beside a log-likelihood means "greedy", not "chosen".
    values = [float(response[0]) for response in responses]
    if by_length and len(choices) == len(values):
        values = [value / max(len(choice), 1) for value, choice in zip(values, choices, strict=True)]
    return values.index(max(values))


LM_EVAL = Format("lm-eval", _is_samples, _read, explains=_explains)
